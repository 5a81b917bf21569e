package main

import (
	"log"
	"slices"
	"time"
)

// typical repeats a trial, which returns the seconds it took, and returns the
// lower median. A slow system runs twice, and so gets its better time.
func typical(name string, trial func() (float64, error)) (float64, error) {
	const fewest, most, enough = 2, 9, 10 * time.Second
	var times []float64
	for began := time.Now(); len(times) < fewest || len(times) < most && time.Since(began) < enough; {
		took, err := trial()
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	log.Printf("%s: %.3f s", name, times)
	slices.Sort(times)
	return times[(len(times)-1)/2], nil
}

// timed returns the seconds that work takes.
func timed(work func() error) (float64, error) {
	began := time.Now()
	err := work()
	return time.Since(began).Seconds(), err
}
