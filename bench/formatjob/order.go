package main

import (
	"math/rand/v2"
	"strings"
	"time"
)

// An order is a row of the benchmark. python/spark_formats.py has the same columns.
type order struct {
	ID       int64     `col:"id"`
	City     string    `col:"city"`
	Note     string    `col:"note"`
	Quantity int32     `col:"quantity"`
	Price    float64   `col:"price"`
	Weight   float64   `col:"weight"`
	Coupon   *string   `col:"coupon"`
	Rating   *int32    `col:"rating"`
	Paid     bool      `col:"paid"`
	Day      time.Time `col:"day" format:"2006-01-02"`
	At       time.Time `col:"at"`
}

var (
	cities = strings.Fields(`Oslo São_Paulo Zürich 東京 Kraków Lagos Москва Lima İzmir Reykjavík Austin 서울 Nairobi Montréal Perth Αθήνα`)
	words  = strings.Fields(`please leave at the back door, ring twice fragile gift wrap no rush call before noon café naïve größer
		перед 配達 5" "urgent" second floor left right neighbour keep dry thanks again and order parcel box`)
	coupons = strings.Fields(`SPRING10 ÉTÉ-25 WELCOME FREESHIP VIP`)
	ratings = []int32{1, 2, 3, 4, 5}
)

// A dice gives the same numbers for an id every time.
type dice struct{ rand.PCG }

func (d *dice) below(n int) int { return int(d.Uint64() >> 32 * uint64(n) >> 32) }

// prose is random words, and where each starts. A note is a few of them.
var prose, wordStarts = func() (string, []int32) {
	var d dice
	var text strings.Builder
	starts := make([]int32, 1<<16)
	for i := range starts {
		starts[i] = int32(text.Len())
		text.WriteString(words[d.below(len(words))])
		text.WriteByte(' ')
	}
	return text.String(), starts
}()

func newNote(id int64) string {
	const fewest, most = 2, 9
	var d dice
	d.Seed(uint64(id), 1)
	first := d.below(len(wordStarts) - most)
	return prose[wordStarts[first] : wordStarts[first+fewest+d.below(most-fewest+1)]-1]
}

func newOrder(id int64) order {
	const firstDay, days, millisecondsPerDay = 18_262, 2000, 86_400_000
	var d dice
	d.Seed(uint64(id), 0)
	midnight := int64(firstDay+d.below(days)) * millisecondsPerDay
	o := order{
		ID: id, City: cities[d.below(len(cities))], Note: newNote(id), Quantity: int32(d.below(1000) - 20),
		Price: float64(d.below(100_000)) / 100, Weight: float64(d.Uint64()>>11) / (1 << 48), Paid: d.below(4) > 0,
		Day: time.UnixMilli(midnight).UTC(), At: time.UnixMilli(midnight + int64(d.below(millisecondsPerDay))).UTC(),
	}
	if i := d.below(4 * len(coupons)); i < len(coupons) {
		o.Coupon = &coupons[i]
	}
	if i := d.below(len(ratings) + 1); i < len(ratings) {
		o.Rating = &ratings[i]
	}
	return o
}

func (o order) equal(p order) bool {
	same := samePointee(o.Coupon, p.Coupon) && samePointee(o.Rating, p.Rating) && o.Day.Equal(p.Day) && o.At.Equal(p.At)
	p.Coupon, p.Rating, p.Day, p.At = o.Coupon, o.Rating, o.Day, o.At
	return same && o == p
}

func samePointee[V comparable](a, b *V) bool { return a == b || a != nil && b != nil && *a == *b }

// totals are the answer of a read of orders, for one city. They need every column.
type totals [11]int64

func (t totals) plus(u totals) totals {
	for i := range t {
		t[i] += u[i]
	}
	return t
}

func one(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}

func orderTotals(o order) (string, totals) {
	var couponBytes, rating int64
	if o.Coupon != nil {
		couponBytes = int64(len(*o.Coupon))
	}
	if o.Rating != nil {
		rating = int64(*o.Rating)
	}
	return o.City, totals{
		1, o.ID, int64(len(o.Note)), int64(o.Quantity), int64(o.Price * 1024), int64(o.Weight * (1 << 20)),
		couponBytes, rating, one(o.Paid), o.Day.Unix() / 86_400, o.At.UnixMilli() % 1_000_003,
	}
}

// A tally is the answer of any other read.
type tally struct{ Records, First, Second, Third int64 }

func (t tally) plus(u tally) tally {
	return tally{t.Records + u.Records, t.First + u.First, t.Second + u.Second, t.Third + u.Third}
}

func pairTally(p pair) tally { return tally{1, p.Key, int64(len(p.Value)), 0} }

func lineTally(line string) tally { return tally{1, one(strings.Contains(line, "café")), 0, 0} }
