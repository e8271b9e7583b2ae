// Package dates reads a date and time in the spellings that logs and spreadsheets use, to the nanosecond.
package dates

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The reasons that a text is refused.
var (
	ErrNotDate   = errors.New("is not a date")
	ErrAmbiguous = errors.New("could have the day or the month first")
)

// An Order says how to read 01/02/2024.
type Order string

// The orders, named as the date_order option names them.
const (
	Unknown    Order = ""
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
)

// The groups are: three parts of the date; hour, minute, second, fraction; am or pm; the zone's sign, hours and minutes.
var spelling = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?` +
		`(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})` +
		`(?:(?:[t_:]|,? +(?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([ap]m)?` +
		` *(?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?(?: utc)?)?$`)
})

// Parse reads a date, with or without a time. One with no zone is taken as UTC.
// It also returns the order, which the first date that can be read in only one way settles.
func Parse(text []byte, order Order) (time.Time, Order, error) {
	if t, ok := parseISO(text); ok {
		return t, order, nil
	}
	if len(text) > 80 {
		return time.Time{}, order, ErrNotDate
	}
	lower := strings.Join(strings.Fields(strings.ToLower(string(text))), " ")
	m := spelling().FindStringSubmatch(lower)
	if m == nil {
		return time.Time{}, order, ErrNotDate
	}
	year, month, day, settled, err := calendar(m[1], m[2], m[3], order, strings.HasPrefix(lower, m[1]+"."))
	if err != nil {
		return time.Time{}, order, err
	}
	hour, minute, second, zone := number(m[4]), number(m[5]), number(m[6]), 60*number(m[10])+number(m[11])
	valid := minute < 60 && second <= 60 && zone <= 15*60 && (hour < 24 && m[8] == "" || hour >= 1 && hour <= 12)
	if m[8] != "" {
		hour %= 12
	}
	if m[8] == "pm" {
		hour += 12
	}
	if m[9] == "-" {
		zone = -zone
	}
	if midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC); !valid || midnight.Day() != day || int(midnight.Month()) != month {
		return time.Time{}, order, ErrNotDate
	}
	return time.Date(year, time.Month(month), day, hour, minute-zone, second, number((m[7] + "000000000")[:9]), time.UTC), settled, nil
}

// parseISO is the quick way for 2024-01-02 03:04:05.678 and its forms with a T or a zone.
func parseISO(text []byte) (time.Time, bool) {
	if len(text) < 19 || len(text) > 40 || text[4] != '-' || text[10] != ' ' && text[10] != 'T' {
		return time.Time{}, false
	}
	var room [41]byte
	iso := append(room[:0], text...)
	if iso[10] = 'T'; iso[len(iso)-1] != 'Z' && iso[len(iso)-3] != ':' || len(iso) == 19 {
		iso = append(iso, 'Z')
	}
	var t time.Time
	err := t.UnmarshalText(iso)
	return t, err == nil
}

// calendar tells year, month and day apart. With dots between them, the day comes first wherever that is the custom.
func calendar(a, b, c string, order Order, dotted bool) (year, month, day int, settled Order, err error) {
	if len(a) == 4 && number(a) > 0 {
		return number(a), number(b) + monthNumber(b), number(c), order, nil
	}
	switch year = number(c); len(c) {
	case 2:
		year += 2000
	case 1, 3:
		return 0, 0, 0, order, ErrNotDate
	}
	switch {
	case monthNumber(a) > 0:
		return year, monthNumber(a), number(b), order, nil
	case monthNumber(b) > 0:
		return year, monthNumber(b), number(a), order, nil
	case number(a) == 0 || number(b) == 0:
		return 0, 0, 0, order, ErrNotDate
	case order != Unknown:
	case number(b) > 12:
		order = MonthFirst
	case number(a) > 12 || dotted:
		order = DayFirst
	case number(a) != number(b):
		return 0, 0, 0, order, ErrAmbiguous
	}
	if order == DayFirst {
		a, b = b, a
	}
	return year, number(a), number(b), order, nil
}

// monthNumber returns 1 for jan or january, and 0 for what names no month.
func monthNumber(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(full[:len(name)], name) {
			return int(month)
		}
	}
	return 0
}

// number returns 0 for a word or for nothing.
func number(digits string) int {
	if digits == "" {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}
