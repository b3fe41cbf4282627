package slurm

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// Gres reads the node's GPUs from gres.conf and slurm.conf, and merges the two as slurmd does.
// After an error, the order is still valid unless the result is Broken.
func (n Node) Gres() (observed.Gres, error) {
	if n.Conf == "" {
		return observed.Gres{}, nil
	}
	conf := newGresConf(n)
	err := conf.reader.read(filepath.Join(filepath.Dir(n.Conf), "gres.conf"))
	if err != nil && !host.Absent(err) {
		return observed.Gres{Broken: true}, err
	}
	declared, declaredErr := n.declaredGres()
	gres, err := conf.merge(countsOf("gpu", declared))
	if err != nil {
		return observed.Gres{Broken: true}, errors.Join(declaredErr, err)
	}
	if gres.Shards > 0 || len(gres.ShardFiles) > 0 {
		return gres, nil
	}
	// Slurm needs no line in gres.conf for shards.
	if declaredErr != nil {
		return gres, fmt.Errorf("cannot tell whether the node has shards: %w", declaredErr)
	}
	gres.Shards = shardCount(declared)
	return gres, nil
}

// merge selects and orders the GPUs by the entries of Gres= in slurm.conf, if those are known.
func (g *gresConf) merge(declared []observed.GresCount) (observed.Gres, error) {
	gres := observed.Gres{Shards: g.shards, ShardFiles: g.shardFiles}
	switch g.autoDetect {
	case "", "off":
	case "nvml":
		gres.AutoDetect = true
	case "nvidia":
		gres.AutoDetect = true
		gres.ByMinor = true
	default:
		return gres, fmt.Errorf("gres.conf has AutoDetect=%.20s, whose order of GPUs is not known", g.autoDetect)
	}

	if len(declared) > maxDevices {
		return gres, errors.New("slurm.conf has too many types of GPU")
	}
	gpus := g.gpus
	if len(declared) > 0 {
		gpus, gres.Counts = takeByType(g.gpus, declared)
	}
	for _, gpu := range gpus {
		gres.Files = append(gres.Files, gpu.GresFile)
	}

	isLink := func(gpu gpuEntry) bool { return gpu.isLink }
	hasOtherType := func(gpu gpuEntry) bool { return gpu.gpuType != gpus[0].gpuType }
	switch {
	case gres.AutoDetect && slices.ContainsFunc(gpus, isLink):
		// Slurm compares the names, so it takes a link for a device that it did not detect.
		return gres, errors.New("gres.conf has both AutoDetect and links in File=, so the order of the GPUs is not known")
	case gres.AutoDetect:
	case len(g.gpus) == 0:
		gres.Counts = nil // the gres.conf that slurmd uses was not found
	case len(gres.Counts) > 0:
		return gres, errors.New("gres.conf has fewer GPUs than Gres= in slurm.conf, or other types")
	case len(declared) == 0 && slices.ContainsFunc(gpus, hasOtherType):
		return gres, errors.New("gres.conf has several types of GPU, and slurm.conf has no Gres= for this node to give their order")
	}
	return gres, nil
}

// takeByType gives each entry of Gres=, in turn, the first GPUs of its type in gres.conf. It also
// returns the counts that gres.conf has no files for.
func takeByType(gpus []gpuEntry, declared []observed.GresCount) (taken []gpuEntry, lacking []observed.GresCount) {
	for _, entry := range declared {
		var left []gpuEntry
		for _, gpu := range gpus {
			matches := entry.Type == "" || entry.Type == gpu.gpuType
			if matches && entry.Count > 0 {
				taken = append(taken, gpu)
				entry.Count--
			} else {
				left = append(left, gpu)
			}
		}
		gpus = left
		if entry.Count > 0 {
			lacking = append(lacking, entry)
		}
	}
	return taken, lacking
}
