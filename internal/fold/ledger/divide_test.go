package ledger

import "testing"

func TestDivision(t *testing.T) {
	cases{
		"the first reading credits nothing":       {"10 900 1 1:50", "1=0/0 rest=0"},
		"alone":                                   {"10 0 1 | 20 100 1 1:5", "1=100/0 rest=0"},
		"alone, on a card without samples":        {"10 0 1 nosamples | 20 100 1 nosamples", "1=100/0 rest=0"},
		"no process":                              {"10 0 | 20 100", "rest=100"},
		"by utilization":                          {"10 0 1 2 | 20 100 1 2 1:60 2:20", "1=75/75 2=25/25 rest=0"},
		"an idle sharer gets nothing":             {"10 0 1 2 | 20 100 1 2 1:1", "1=100/100 2=0/0 rest=0"},
		"by memory when all are idle":             {"10 0 1 3 | 20 100 1 3", "1=25/25 3=75/75 rest=0"},
		"sharers without samples":                 {"10 0 1 2 nosamples | 20 100 1 2 nosamples", "1=0/0 2=0/0 rest=100"},
		"a PID that was never listed":             {"10 0 1 | 20 100 1 1:30 9:70", "1=30/30 rest=70"},
		"one that ended keeps its share":          {"10 0 1 2 | 20 100 1 1:50 2:50", "1=50/50 2=50/50 rest=0"},
		"a new one is capped by its age":          {"10 0 | 20 4000 1@18 1:90", "1=1000/1000 rest=3000"},
		"a reused PID starts from 0":              {"10 0 1 | 20 100 1 | 30 200 1@25 1:90 | 40 207 1@25", "1=7/0 rest=100"},
		"the counter fell":                        {"10 500 1 | 20 40 1 | 30 50 1", "1=10/0 rest=0"},
		"the counter leapt":                       {"10 0 1 | 20 55001 1 | 30 55011 1", "1=10/0 rest=0"},
		"the most that it can rise":               {"10 0 1 | 20 55000 1", "1=55000/0 rest=0"},
		"a failed reading delays the credit":      {"10 0 1 | 20 0 1 nocounter | 30 200 1", "1=200/0 rest=0"},
		"a visitor during a failed reading":       {"10 0 1 | 20 0 1 2 nocounter | 30 200 1 1:50 2:50", "1=100/100 2=100/100 rest=0"},
		"a failed list":                           {"10 0 1 | 20 100 1 nolist", "1=0/0 rest=100"},
		"alone over a long interval":              {"10 0 1 | 131 100 1", "1=100/100 rest=0"},
		"shared over a long interval":             {"10 0 1 2 | 131 100 1 2 1:50", "1=0/0 2=0/0 rest=100"},
		"retained to the last second":             {"10 0 1 | 20 100 1 | 30 100 | 329 100", "1=100/0 rest=0"},
		"gone after the retention":                {"10 0 1 | 20 100 1 | 30 100 | 330 100", "rest=0"},
		"the encoder is work":                     {"10 0 1 20 | 20 100 1 20 1:e100", "1=100/100 20=0/0 rest=0"},
		"one that ended before an idle interval":  {"10 0 1 | 20 700", "1=0/0 rest=700"},
		"one that ended is capped by its samples": {"10 0 1 | 20 700 1:2", "1=100/100 rest=600"},
		"an unknown PID during a failed reading":  {"10 0 1 | 20 0 1 9:50 nocounter | 30 200 1 1:50", "1=200/200 rest=0"},
		"sharers when the date stepped":           {"10 0 1 9 | 20 100 1 9 stepped", "1=0/0 9=0/0 rest=100"},
		"alone when the date stepped":             {"10 0 1 | 20 100 1 stepped", "1=100/0 rest=0"},
		"an instance id without MIG":              {"10 0 1/0 | 20 100 1/0", "1=100/0 rest=0"},
	}.check(t, accounting, summary)
}

func TestNoJouleIsMadeUp(t *testing.T) {
	cases{
		"a false 0":                           {"10 3000 1 | 20 0 1 | 30 4000 1", "1=1000/0 rest=0"},
		"a false 0 that repeats":              {"10 3000 1 | 20 0 1 | 30 0 1 | 40 0 1 | 50 4000 1", "1=1000/0 rest=0"},
		"a false high value":                  {"10 3000 1 | 20 900000 1 | 30 4000 1", "1=1000/0 rest=0"},
		"a restart that passes the old value": {"10 3000 1 | 20 500 1 | 30 1500 1 | 40 3500 1", "1=3000/0 rest=0"},
		"a restart in every idle cycle":       {"10 50 | 20 40 | 30 40 | 40 30 | 50 45 | 60 20", "rest=15"},
		"work after such restarts":            {"10 9000 | 20 40 | 30 30 | 40 2030 1@35 1:90 | 50 3030 1@35", "1=3000/2000 rest=0"},
	}.check(t, accounting, summary)
}

func TestDivisionUnderMIG(t *testing.T) {
	const two = " i1=3 i2=1 i3=3"
	steady := func(words string) string { return "10 0 " + words + " | 20 400 " + words }
	cases{
		"by slices, among those with a process": {steady("1/1 2/2" + two), "1=300/300 2=100/100 rest=0"},
		"alone is not measured":                 {steady("2/2" + two), "2=400/400 rest=0"},
		"no process":                            {steady(two), "rest=400"},
		"by memory within an instance":          {steady("1/1 2/1 5/2" + two), "1=100/100 2=200/200 5=100/100 rest=0"},
		"times activity":                        {steady("1/1 2/2 i1=3:10 i2=1:90"), "1=100/100 2=300/300 rest=0"},
		"none active":                           {steady("1/1 2/2 i1=3:0 i2=1:0"), "1=300/300 2=100/100 rest=0"},
		"activity of one only":                  {steady("1/1 2/2 i1=3 i2=1:90"), "1=300/300 2=100/100 rest=0"},
		"one process on two instances":          {steady("2/12 3/2" + two), "2=325/325 3=75/75 rest=0"},
		"an instance of unknown size":           {steady("1/1 2/9" + two), "1=0/0 2=0/0 rest=400"},
		"a size that was known":                 {"10 0 1/1 2/2" + two + " | 20 400 1/1 2/2 i1=3", "1=300/300 2=100/100 rest=0"},
		"one that ended gets half":              {"10 0 1/1 2/2" + two + " | 20 400 1/1 i1=3", "1=300/300 2=50/50 rest=50"},
		"one that ended on an idle instance":    {"10 0 2/2 i2=1:90 | 20 400 i2=1:0", "2=0/0 rest=400"},
	}.check(t, accounting, summary)
}

func TestDivisionUnderMPS(t *testing.T) {
	steady := func(words string) string {
		return "10 0 1,client 3,client " + words + " | 20 400 1,client 3,client " + words
	}
	cases{
		"by memory, and none to the server": {steady("9,server 9:80"), "1=100/100 3=300/300 9=0/0 rest=0"},
		"idle":                              {steady("9,server"), "1=100/100 3=300/300 9=0/0 rest=0"},
		"without samples":                   {steady("9,server nosamples"), "1=100/100 3=300/300 9=0/0 rest=0"},
		"beside another process":            {steady("9,server 5 9:20 5:60"), "1=25/25 3=75/75 9=0/0 5=300/300 rest=0"},
		"beside another, without samples":   {steady("9,server 5 nosamples"), "1=0/0 3=0/0 9=0/0 5=0/0 rest=400"},
		"a hidden server":                   {steady("9,hidden 9:80"), "1=100/100 3=300/300 9=0/0 rest=0"},
		"two that could be the server":      {steady("8,hidden 9,hidden 9:80"), "1=0/0 3=0/0 8=0/0 9=0/0 rest=400"},
		"a server that is not listed":       {steady("9:80"), "1=100/100 3=300/300 rest=0"},
		"one client is not measured":        {"10 0 1,client 9,server | 20 400 1,client 9,server 9:80", "1=400/400 9=0/0 rest=0"},
		"the last client ended":             {"10 0 1,client 9,server | 20 400 9,server 9:80", "1=400/400 9=0/0 rest=0"},
	}.check(t, accounting, summary)
}

func TestExcludeCreditsOnlyWhatWasMeasured(t *testing.T) {
	exclude := accounting
	exclude.ExcludeShared = true
	cases{
		"shared": {"10 0 1 | 20 7 1 | 30 107 1 2 1:50 2:50", "1=7/0 2=0/0 rest=100"},
		"MIG":    {"10 0 1/1 i1=7 | 20 7 1/1 i1=7", "1=0/0 rest=7"},
		"MPS":    {"10 0 1,client | 20 7 1,client", "1=0/0 rest=7"},
	}.check(t, exclude, summary)
}
