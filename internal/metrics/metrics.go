// Package metrics serves a process's numbers to Prometheus.
//
// Services keep plain counters and know nothing of this package. Their numbers
// are read when Prometheus asks, so one that does not apply, such as a leader's
// on a master that follows, is absent and not stale.
package metrics

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxScrapes = 8 // at a time

// A Source reports some numbers to a scrape. It is called concurrently.
type Source func(Scrape)

// A Scrape takes the numbers for one request. Names get the prefix "howdah_",
// and labels are pairs of a name and a value.
type Scrape struct{ out chan<- prometheus.Metric }

// Gauge reports a number that goes up and down.
func (s Scrape) Gauge(name, help string, value float64, labels ...string) {
	s.report(prometheus.GaugeValue, name, help, value, labels)
}

// Flag reports a gauge that is 1 or 0.
func (s Scrape) Flag(name, help string, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	s.Gauge(name, help, value, labels...)
}

// Counter reports a number that only rises, until it starts again from zero.
func (s Scrape) Counter(name, help string, value float64, labels ...string) {
	s.report(prometheus.CounterValue, name+"_total", help, value, labels)
}

func (s Scrape) report(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	description := prometheus.NewDesc("howdah_"+name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(description, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	s.out <- metric
}

type collector Source

func (collector) Describe(chan<- *prometheus.Desc) {} // which lets a source choose what it reports

// Collect keeps a source's bug from ending the server: the library calls it on a goroutine of its own.
func (c collector) Collect(out chan<- prometheus.Metric) {
	defer func() {
		if cause := recover(); cause != nil {
			err := fmt.Errorf("a source panicked: %v", cause)
			out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		}
	}()
	c(Scrape{out})
}

// Handler serves the sources' numbers, and those of the process and of Go's runtime.
func Handler(sources ...Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, source := range sources {
		registry.MustRegister(collector(source))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}
