package main

import (
	"math"
	"slices"
	"time"
)

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

func standardDeviation(values []float64) float64 {
	center := mean(values)
	var squares float64
	for _, v := range values {
		squares += (v - center) * (v - center)
	}
	return math.Sqrt(squares / float64(len(values)-1))
}

// marginOfError is half the width of the 95 % confidence interval of the mean of two or more values.
func marginOfError(values []float64) float64 {
	// Student's t, from one degree of freedom on. For more values, the last entry is a little too large.
	t := []float64{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20}
	degrees := min(len(values)-1, len(t))
	return t[degrees-1] * standardDeviation(values) / math.Sqrt(float64(len(values)))
}
