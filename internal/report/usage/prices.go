package usage

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
)

// Prices turn energy and GPU time into a cost.
type Prices struct {
	// Priced is set if any price was given.
	Priced bool
	perKWh float64
	// perHour has the longest pattern first and, of equal ones, the one given last.
	perHour []hourlyPrice
}

// An hourlyPrice is one value of --price.gpu-hour. The default has an empty pattern.
type hourlyPrice struct {
	pattern string
	price   float64
}

// A deviceType is what the price of an hour depends on.
type deviceType struct{ model, profile string }

func typeOf(d *model.Device) deviceType { return deviceType{d.Model, d.MIGProfile} }

// ParsePrices reads the value of --price.kwh, which may be empty, and those of --price.gpu-hour.
func ParsePrices(perKWh string, perHour []string) (p Prices, err error) {
	if perKWh != "" {
		p.perKWh, err = ParsePrice(perKWh)
		if err != nil {
			return p, selection.FlagError("price.kwh", perKWh, err)
		}
	}
	for _, typed := range slices.Backward(perHour) {
		if typed == "" {
			break // an empty value cancels those before it, as of the defaults file
		}
		at := strings.LastIndexByte(typed, '=')
		price, err := ParsePrice(typed[at+1:])
		if err != nil {
			return p, selection.FlagError("price.gpu-hour", typed, err)
		}
		p.perHour = append(p.perHour, hourlyPrice{strings.TrimSpace(typed[:max(at, 0)]), price})
	}
	slices.SortStableFunc(p.perHour, func(a, b hourlyPrice) int { return len(b.pattern) - len(a.pattern) })
	p.Priced = perKWh != "" || len(p.perHour) > 0
	return p, nil
}

// ParsePrice reads 0.25, 0,25, $0.25 or "0,25 EUR". It refuses what could mean two things.
func ParsePrice(typed string) (float64, error) {
	const maxPrice = 1e9
	notNumeric := func(c rune) bool { return !strings.ContainsRune("0123456789.,", c) }
	number := strings.TrimFunc(typed, notNumeric)
	before, after, _ := strings.Cut(typed, number)
	whole, fraction, hasComma := strings.Cut(number, ",")
	price, err := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)

	switch {
	case strings.ContainsAny(before, "-−"):
		return 0, errors.New("a price cannot be negative")
	case err != nil || strings.ContainsFunc(number, notNumeric) || !isCurrency(strings.TrimSpace(before+after)):
		return 0, errors.New("not a price; write a plain number in whole units of your currency, as in 0.25 or 0,25")
	case hasComma && len(fraction) == 3 && strings.Trim(whole, "0") != "":
		return 0, fmt.Errorf("the comma may mark thousands or decimals; write %s%s or %[1]s.%[2]s", whole, fraction)
	case price > maxPrice:
		return 0, fmt.Errorf("more than the limit of %.0f", maxPrice)
	default:
		return price, nil
	}
}

// isCurrency accepts nothing, a sign or a code, but not cents.
func isCurrency(text string) bool {
	isCode := len(text) == 3 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && text != "CTS"
	isSign := strings.TrimFunc(text, func(c rune) bool { return c != '¢' && unicode.Is(unicode.Sc, c) }) == ""
	return isCode || isSign
}

// matchesProfile respects case, or the 40GB of an A100's name would match an H100's 3g.40gb.
func (h hourlyPrice) matchesProfile(d deviceType) bool {
	return h.pattern != "" && strings.Contains(d.profile, h.pattern)
}

func (h hourlyPrice) matchesModel(d deviceType) bool {
	return strings.Contains(strings.ToLower(d.model), strings.ToLower(h.pattern))
}

// perGPUHour returns the price of a billed hour, which is one of the whole GPU.
func (p *Prices) perGPUHour(d deviceType) (float64, error) {
	if len(p.perHour) == 0 {
		return 0, nil
	}
	for _, h := range p.perHour {
		if !h.matchesProfile(d) {
			continue
		}
		instanceSlices := backend.MIGSlices(d.profile)
		cardSlices := computeSlices(d.model)
		if instanceSlices == 0 || cardSlices == 0 {
			return 0, errors.New("this release does not know which part of the card that is; price the model instead of the profile")
		}
		return h.price * float64(cardSlices) / float64(instanceSlices), nil
	}
	for _, h := range p.perHour {
		if h.matchesModel(d) {
			return h.price, nil
		}
	}
	return 0, errors.New("add --price.gpu-hour=PATTERN=PRICE, or a default price")
}

// computeSlices returns how many a model has under MIG, or 0. A record does not say.
func computeSlices(modelName string) int {
	isAny := func(families ...string) bool {
		return slices.ContainsFunc(families, func(family string) bool { return strings.Contains(modelName, family) })
	}
	switch {
	case isAny("A100", "A800", "H100", "H800", "H20", "B200", "B300"):
		return 7
	case isAny("A30", "RTX PRO 6000"):
		return 4
	case isAny("RTX PRO 5000", "RTX PRO 4500"):
		return 2
	default:
		return 0
	}
}
