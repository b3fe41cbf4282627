package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gpu-textfile-collector/e2e/rig"
)

// TestScripts adds one command: "status N ARGS..." runs the binary and checks its exit status.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: rig.Repo("testdata/script"),
		Setup: func(env *testscript.Env) error {
			h := rig.NewHost(env.WorkDir, plain, buildDir)
			h.Scenario(rig.H100s(1))
			env.Vars = append(env.Vars, h.Environ()...)
			env.Setenv("PATH", filepath.Dir(plain)+":"+os.Getenv("PATH"))
			env.Setenv("REPO", rig.Repo())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := exitCode(ts.Exec("gpu-textfile-collector", args[1:]...)); strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}

func TestDefaultsFileAsPeopleSaveIt(t *testing.T) {
	const both = "--output.directory=OUT --unsupported=omit"
	for name, text := range map[string]string{
		"double quotes":      `ARGS="` + both + `"` + "\n",
		"single quotes":      `ARGS='` + both + `'` + "\n",
		"no quotes":          `ARGS=` + both + "\n",
		"no final newline":   `ARGS="` + both + `"`,
		"CRLF":               "# flags\r\n\r\nARGS=\"" + both + "\"\r\n",
		"CR":                 "# flags\rARGS=\"" + both + "\"\r",
		"byte order mark":    "\uFEFFARGS=\"" + both + "\"\n",
		"comments":           "# it's here\n; and \"here\n  ARGS=\"" + both + "\"  # don't drop this\n",
		"export and spaces":  `export ARGS = "` + both + `"` + " \t\n",
		"after an empty one": "ARGS=\"\"\nARGS=\"" + both + "\"\n",
		"trailing slash":     `ARGS="--output.directory=OUT/ --unsupported=omit"`,
		"inner quotes":       `ARGS="--output.directory 'OUT' --unsupported=\"omit\""`,
		"continued":          "ARGS=\"--output.directory=OUT \\\r\n  --unsupported=omit\"\r\n",
		"several lines":      "ARGS=\"\n  --output.directory=OUT\n  # --output.split\n  --unsupported=omit\n\"\n",
		"comment, continued": "ARGS=\"--output.directory=OUT # why \\\n  --unsupported=omit\"\n",
		"no-break space":     "ARGS=\"--output.directory=OUT\u00a0--unsupported=omit\"\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			out := h.Out
			file := h.Dir + "/defaults"
			rig.WriteFile(file, strings.ReplaceAll(text, "OUT", out))
			h.Out = ""
			h.run(0, "--unsupported=zero", "--defaults-file="+file).says()
			h.Out = out
			h.parse(h.Text()).has("nvidia_temperatures 59").lacks("nvidia_fanspeed")
		})
	}
}

func TestDefaultsFileThatCannotWork(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	file := h.Dir + "/defaults"
	for text, cause := range map[string]string{
		"\nARGS=\"--output.split\n":                  "line 2: a quote is not closed",
		"ARGS=\"\n" + strings.Repeat("it's\n", 8000): "line 1: a quote is not closed",
		"ARGS=--defaults-file=other\n":               "given twice",
		"OPTIONS=\"--output.split\"\n":               `found "OPTIONS"`,
		"--output.split\n":                           `line 1: expected ARGS=`,
		"ARGS=“--output.split”\n":                    "typographic",
		"ARGS=\"--output.directory=$HOME\"\n":        "not expanded",
		"ARGS=--output.split\nARGS=--interval=1":     "line 2: ARGS is set a second time",
		"\xff\xfeA\x00R\x00G\x00S\x00":               "UTF-16",
		"ARGS=\"--output.spilt\"\n":                  "--output.spilt",
		"ARGS=\"--interval=soon\"\n":                 "--interval",
		strings.Repeat("# padding\n", 7000):          "limit of 64 KiB",
	} {
		rig.WriteFile(file, text)
		h.run(2, "--defaults-file", file).says(file, cause)
	}
}
