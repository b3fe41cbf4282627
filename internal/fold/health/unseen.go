package health

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// noteUnseen adds a sentence to the verdict's, unless it is there.
func (j *judge) noteUnseen(sentence string) {
	if !slices.Contains(j.Unseen, sentence) {
		j.Unseen = append(j.Unseen, sentence)
	}
}

// listUnseen says which rules could not be applied, going by what each declares.
func (j *judge) listUnseen() {
	for _, f := range j.Failures {
		if !Sources().Has(f.Source) {
			continue
		}
		sentence := f.What + ": " + f.Cause
		if f.Forbidden {
			sentence += "; run as root"
		}
		j.noteUnseen(sentence)
	}
	if j.Bus.Confined {
		j.noteUnseen("the GPUs that this process may not use; run it outside the job or container")
	}
	for _, g := range j.gpus {
		if g.dev.Asleep {
			j.noteUnseen("the readings of " + g.Name() + ", which is left asleep")
		}
	}
	j.listRulesWith(backend.Failed, "the driver gave an error")
	j.listRulesWith(backend.NoPermission, "run as root")

	var off []string
	for _, r := range j.rules {
		if j.isSwitchedOff(r) {
			off = append(off, r.name)
		}
	}
	if len(off) > 0 {
		j.noteUnseen(strings.Join(off, ", ") + ", since their collectors are off")
	}
}

// listRulesWith names the rules for which a reading has a status, once for all GPUs that share them.
func (j *judge) listRulesWith(status backend.Status, why string) {
	var ruleLists []string
	gpusByRules := map[string][]string{}
	for _, g := range j.gpus {
		var names []string
		for _, r := range j.rules {
			if g.answers() && g.hasStatus(r, status) && !slices.Contains(j.Ignore, r.name) {
				names = append(names, r.name)
			}
		}
		list := strings.Join(names, ", ")
		if list != "" && gpusByRules[list] == nil {
			ruleLists = append(ruleLists, list)
		}
		gpusByRules[list] = append(gpusByRules[list], g.Name())
	}
	for _, list := range ruleLists {
		where := gpusByRules[list][0]
		if count := len(gpusByRules[list]); count > 1 {
			where = fmt.Sprint(count, " GPUs")
		}
		j.noteUnseen(fmt.Sprintf("%s on %s: %s", list, where, why))
	}
}

// hasStatus reports whether a reading that a rule decides by has a status.
func (g *gpu) hasStatus(r rule, status backend.Status) bool {
	if r.topics.Any(backend.NeedNVLink) && g.linkStatus() == status {
		return true
	}
	return slices.ContainsFunc(r.fields, func(f backend.Field) bool { return g.reading(f).Status == status })
}

func (j *judge) isSwitchedOff(r rule) bool {
	if slices.ContainsFunc(r.sources, func(s observed.Source) bool { return !j.Consulted.Has(s) }) {
		return true
	}
	return slices.ContainsFunc(j.gpus, func(g *gpu) bool {
		someRead := slices.ContainsFunc(r.fields, func(f backend.Field) bool { return g.reading(f).Status != backend.NotRead })
		return g.answers() && !someRead && g.hasStatus(r, backend.NotRead)
	})
}
