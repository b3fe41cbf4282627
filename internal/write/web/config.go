package web

import (
	"path/filepath"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"

	"gpu-textfile-collector/internal/read/host"
)

const configLimit = 4 * host.MiB

// Config holds the --web flags.
type Config struct {
	Address, Path string
	// File configures TLS and basic authentication, in exporter-toolkit's format.
	File string
}

// CheckFile reports what is wrong with the configuration file, if there is one.
func (c Config) CheckFile() error {
	if c.File == "" {
		return nil
	}
	data, err := host.ReadFile(c.File, configLimit)
	if err != nil {
		return err
	}
	// Check the sizes of keys and certificates here, because the toolkit has no limit.
	// Validate reports all other errors.
	var config toolkit.Config
	_ = yaml.Unmarshal(data, &config)
	tls := &config.TLSConfig
	tls.SetDirectory(filepath.Dir(c.File))
	for _, path := range []string{tls.TLSCertPath, tls.TLSKeyPath, tls.ClientCAs} {
		if _, err := host.ReadFile(path, configLimit); err != nil && !host.Absent(err) {
			return err
		}
	}
	return toolkit.Validate(c.File)
}
