package host

import "testing"

func TestParseStat(t *testing.T) {
	const fieldsAfterName = " S 17 1 1 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 3 0 4711 1000 10\n"
	for _, name := range []string{"python", "a) Z 1 (b", "two\nlines", ""} {
		got, ok := parseStat([]byte("7 (" + name + ")" + fieldsAfterName))
		want := Stat{Comm: name, State: 'S', Parent: 17, Threads: 3, Start: 4711}
		if !ok || got != want {
			t.Errorf("name %q: got %+v, %v; want %+v", name, got, ok, want)
		}
	}
	for _, broken := range []string{"", "7 (python) S 17", "7 python" + fieldsAfterName, "7 )(" + fieldsAfterName} {
		if got, ok := parseStat([]byte(broken)); ok {
			t.Errorf("%q was accepted as %+v", broken, got)
		}
	}
}
