package cli

import (
	"fmt"
	"strconv"

	"github.com/alecthomas/kingpin/v2"
)

// A checkedValue wraps a flag's value. It adds the flag's name to errors, and refuses 1.5 for an
// integer, which kingpin would silently truncate.
type checkedValue struct {
	kingpin.Value
	name               string
	isBool, repeatable bool
}

func wrapValue(flag *kingpin.FlagClause, repeatable bool) {
	model := flag.Model()
	if list, ok := model.Value.(interface{ IsCumulative() bool }); ok && list.IsCumulative() {
		repeatable = true
	}
	flag.SetValue(&checkedValue{Value: model.Value, name: model.Name, isBool: model.IsBoolFlag(), repeatable: repeatable})
}

func (v *checkedValue) Set(text string) error {
	if v.isInt() && !isWholeNumber(text) {
		return fmt.Errorf("--%s: %q is not a whole number, such as 4", v.name, text)
	}
	if err := v.Value.Set(text); err != nil {
		return fmt.Errorf("--%s: %w", v.name, err)
	}
	return nil
}

func (v *checkedValue) IsBoolFlag() bool { return v.isBool }

func (v *checkedValue) IsCumulative() bool { return v.repeatable }

func (v *checkedValue) isInt() bool {
	getter, ok := v.Value.(kingpin.Getter)
	if !ok {
		return false
	}
	_, isInt := getter.Get().(int)
	return isInt
}

func isWholeNumber(text string) bool {
	n, err := strconv.ParseFloat(text, 64)
	return err == nil && n == float64(int32(n))
}
