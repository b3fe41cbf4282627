package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// This file works on arguments that kingpin has not parsed yet, or has refused.

// ownArgs returns the arguments before "--". What follows that is never a flag of this program.
func ownArgs(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// joinNegativeValues turns "--interval -5s" into "--interval=-5s". kingpin would see a flag -5.
func joinNegativeValues(args []string) (joined []string) {
	own := ownArgs(args)
	for i, arg := range own {
		isNegative := len(arg) > 1 && arg[0] == '-' && arg[1] >= '0' && arg[1] <= '9'
		followsFlag := i > 0 && strings.HasPrefix(own[i-1], "--") && !strings.Contains(own[i-1], "=")
		if isNegative && followsFlag {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return append(joined, args[len(own):]...)
}

// switches returns, for the name of each flag, whether it is a switch. All other flags take a value.
func switches(app *kingpin.Application) map[string]bool {
	isSwitch := map[string]bool{}
	for _, flag := range allFlags(app) {
		model := flag.Model()
		isSwitch[model.Name] = model.IsBoolFlag()
	}
	return isSwitch
}

// flagName returns the name in --name or --no-name.
func flagName(arg string) string { return strings.TrimPrefix(strings.TrimPrefix(arg, "--"), "no-") }

// explainSwitchValue replaces kingpin's error "unexpected false" if a switch was given a value.
func explainSwitchValue(app *kingpin.Application, args []string, err error) error {
	isSwitch := switches(app)
	args = ownArgs(args)
	for i, arg := range args {
		flag, _, hasValue := strings.Cut(arg, "=")
		if i+1 < len(args) && (args[i+1] == "true" || args[i+1] == "false") {
			hasValue = true
		}
		name := flagName(flag)
		if hasValue && strings.HasPrefix(flag, "--") && isSwitch[name] {
			return fmt.Errorf("%s takes no value: write --%s to turn it on, and --no-%s to turn it off", flag, name, name)
		}
	}
	return err
}

// positionalArgs returns the arguments that are neither a flag nor a flag's value. The word after
// an unknown flag counts as its value only before the command, and only if it names no command.
func positionalArgs(args []string) (positional []string) {
	app, _ := newApp(nil)
	isSwitch := switches(app)
	args = ownArgs(args)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			positional = append(positional, arg)
			continue
		}
		if strings.Contains(arg, "=") || i+1 == len(args) || strings.HasPrefix(args[i+1], "-") {
			continue
		}
		flagIsSwitch, known := isSwitch[flagName(arg)]
		takesValue := !flagIsSwitch
		if !known {
			takesValue = len(positional) == 0 && app.GetCommand(args[i+1]) == nil
		}
		if takesValue {
			i++
		}
	}
	return positional
}

// namedCommand returns the command that the arguments name, or nil.
func namedCommand(args []string) *command {
	positional := positionalArgs(args)
	for _, c := range commands() {
		if len(positional) > 0 && c.name == positional[0] {
			return c
		}
	}
	return nil
}

// lastValue returns the last value that the arguments give to a flag, or else the fallback.
func lastValue(args []string, flag, fallback string) string {
	for i, arg := range slices.Backward(args) {
		if value, ok := strings.CutPrefix(arg, "--"+flag+"="); ok && value != "" {
			return value
		}
		if arg == "--"+flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return fallback
}
