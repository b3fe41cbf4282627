package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
)

// The life of a problem: its start, what stays constant about it, and its end.

// endProblemsOfEarlierBoot ends them all. One that is still there starts again.
func (j *judge) endProblemsOfEarlierBoot() {
	j.Memory.Open = slices.DeleteFunc(j.Memory.Open, func(open Open) bool {
		if !open.startedIn(j.BootID) {
			j.recordEnd(open, "the host restarted")
		}
		return !open.startedIn(j.BootID)
	})
	j.Memory.BootID = j.BootID
}

// upgradeOpenProblems completes those that release 0.2.0 stored. Its commands named a GPU by its index.
func (j *judge) upgradeOpenProblems() {
	for i := range j.Memory.Open {
		open := &j.Memory.Open[i]
		if open.Cause == "" {
			open.Cause = open.Detail
			open.Advice = strings.ReplaceAll(open.Advice, " "+open.Index+"`", " "+open.Subject.ID()+"`")
		}
	}
}

// updateOpenProblems compares this cycle's problems with the open ones, and records the difference.
func (j *judge) updateOpenProblems() {
	j.Memory.Open = slices.DeleteFunc(j.Memory.Open, func(open Open) bool {
		why, ended := j.hasEnded(open)
		if ended {
			j.recordEnd(open, why)
		}
		return ended
	})

	users := map[string]string{}
	for i := range j.Problems {
		p := &j.Problems[i]
		open := j.Memory.open(p.key())
		if open == nil {
			open = j.start(*p)
			users[open.ID] = describeUsers(j.usersOf(p.Subject))
		} else {
			open.refresh(*p)
			users[open.ID] = j.UsersAtStart[open.ID]
		}
		p.Start = Start{Device: open.Subject.Name(), Cause: open.Cause, Advice: cmp.Or(open.FirstAdvice, open.Advice), Users: users[open.ID]}
	}
	j.UsersAtStart = users

	for _, fault := range Faults(j.Problems) {
		if open := j.Memory.open(fault.key()); open.Unrecorded {
			open.Unrecorded = false
			j.recordStart(open.ID, fault)
		}
	}
}

// hasEnded is also true of a problem with another severity or action, which then starts again.
func (j *judge) hasEnded(open Open) (why string, ended bool) {
	same := func(p Problem) bool { return p.key() == open.key() }
	now := find(j.Problems, same)
	switch {
	case now != nil:
		return "it changed", compareUrgency(*now, open.Problem) != 0
	case j.Ignore.covers(open.Problem) || slices.ContainsFunc(j.Ignored, same):
		return "it is ignored", true
	default:
		return "", !j.gpuOf(open.Subject).outOfReach
	}
}

func (j *judge) start(p Problem) *Open {
	p.Line = "" // these two are not stored
	p.Reason = ""
	id := fmt.Sprintf("%s/%d/%s", j.BootID, j.Uptime, p.key())
	j.Memory.Open = append(j.Memory.Open, Open{ID: id, Problem: p, Unrecorded: true})
	return &j.Memory.Open[len(j.Memory.Open)-1]
}

// refresh stores what another run must know to acknowledge or ignore the problem. A mere change
// of figures is not worth a write to the disk.
func (o *Open) refresh(p Problem) {
	if o.FromHistory == p.FromHistory && o.Xids == p.Xids {
		return
	}
	if o.Advice != p.Advice {
		o.FirstAdvice = cmp.Or(o.FirstAdvice, o.Advice)
	}
	o.FromHistory = p.FromHistory
	o.Xids = p.Xids
	o.Detail = p.Detail
	o.Advice = p.Advice
}

// describeUsers names the first few workloads, as in "slurm_job 7 (alice), pod ml/train-0".
func describeUsers(users []User) string {
	var names []string
	for _, u := range users {
		name := u.Kind + " " + strings.TrimPrefix(u.Namespace+"/"+u.Name, "/")
		switch {
		case u.Kind == "":
			name = fmt.Sprint("PID ", u.PID)
		case u.User != "" && u.Kind != model.KindUser && u.Kind != model.KindPod:
			name += " (" + u.User + ")"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return ListSome(names, 3)
}

// ListSome joins the first few items, and counts the rest.
func ListSome(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
