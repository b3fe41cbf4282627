package cli

// manPageTemplate is the template for --help-man.
const manPageTemplate = `.TH GPU-TEXTFILE-COLLECTOR 8 "" "{{.App.Name}}" "System Administration"
.SH NAME
{{.App.Name}} \- publish NVIDIA GPU metrics through node_exporter
.SH SYNOPSIS
.B {{.App.Name}}
[\fIflags\fR] [\fIcommand\fR]
.SH DESCRIPTION
Reads the state and health of the host's NVIDIA GPUs, who uses them and how much energy each
user took, and writes that to the textfile directory of node_exporter.
It is run every 10 seconds by
.BR {{.App.Name}}.timer ,
or stays running as
.BR {{.App.Name}}-daemon.service .
.SH COMMANDS
{{range .App.Commands}}{{if not .Hidden -}}
.TP
.B {{.Name}}
{{.Help}}{{with .HelpLong}} {{.}}{{end}}{{if .Default}} This is the default.{{end}}
{{range .Flags -}}
.RS
.TP
\fB--{{if .IsBoolFlag}}[no-]{{end}}{{.Name}}\fR{{if not .IsBoolFlag}}=\fI{{.FormatPlaceHolder}}\fR{{end}}
{{.Help}}
.RE
{{end -}}
{{end}}{{end -}}
.SH OPTIONS
{{range .App.Flags}}{{if not .Hidden -}}
.TP
\fB--{{if .IsBoolFlag}}[no-]{{end}}{{.Name}}\fR{{if not .IsBoolFlag}}=\fI{{.FormatPlaceHolder}}\fR{{end}}
{{.Help}}
{{end}}{{end -}}
.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
Nothing was published, or doctor found a problem.
.TP
.B 2
The flags are wrong.
.TP
.B 3
The metrics were published, but the driver or a GPU is down, or the state could not be saved.
.PP
check exits as a monitoring plugin does: 0 ok, 1 warning, 2 critical, 3 unknown. job always exits with 0.
.SH FILES
.TP
.I ` + defaultsPath + `
The flags of the timer and the daemon.
.TP
.I /run/{{.App.Name}}/state.json
The counters since boot.
.TP
.I /var/lib/{{.App.Name}}
The fault history and the usage records, which are kept across reboots.
`
