package kit

import (
	"fmt"
	"slices"
	"time"
)

// Time returns how long fn takes.
func Time(fn func()) time.Duration {
	start := time.Now()
	fn()
	return time.Since(start)
}

// Timed returns a measure of one run of a program in dir.
func Timed(dir, name string, args ...string) func() time.Duration {
	return func() time.Duration { return Time(func() { Output(Command(dir, name, args...)) }) }
}

// Medians takes each measure in turn, rounds times after one round to warm up, so that a busy moment hits all alike.
func Medians[T ~int64 | ~float64](rounds int, measures ...func() T) []T {
	samples := make([][]T, len(measures))
	for range rounds + 1 {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	medians := make([]T, len(measures))
	for i, s := range samples {
		medians[i] = slices.Sorted(slices.Values(s[1:]))[rounds/2]
	}
	return medians
}

// Row prints one row of the table: what was done, our figure, the figure beside it, the ratio, and the target.
func Row(work, ours, beside, ratio, target string, met bool) {
	if target != "" && !met {
		target += " (**missed**)"
	}
	fmt.Printf("| %s | %s | %s | %s | %s |\n", work, ours, beside, ratio, target)
}

// Growth prints a row for some work beside a tenth of it. Work that is quadratic would take a hundred times as long.
func Growth(work string, large, tenth time.Duration, most float64) {
	ratio := float64(large) / float64(tenth)
	Row(work, Short(large), "a tenth of it: "+Short(tenth), fmt.Sprintf("%.1f× the time", ratio), fmt.Sprintf("at most %g×", most), ratio <= most)
}

// Short rounds a duration to three digits.
func Short(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// Nanos is Short for a time that may be a fraction of a nanosecond.
func Nanos(ns float64) string {
	if ns < 999 {
		return fmt.Sprintf("%.3gns", ns)
	}
	return Short(time.Duration(ns))
}
