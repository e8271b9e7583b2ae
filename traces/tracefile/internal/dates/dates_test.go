package dates

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseUndoesTheStandardLayouts(t *testing.T) {
	layouts := []string{
		time.RFC3339Nano, "2006-01-02 15:04:05.000000000 -0700", "2006/1/2 15:04:05,000000000Z07:00", "02/Jan/2006:15:04:05.999999999 -0700",
		"Mon, 02 Jan 2006 15:04:05.999999999 -0700", "January 2, 2006 3:04:05.999999999 PM -07:00", "2/1/2006 15:04:05.999999999 -0700",
	}
	rapid.Check(t, func(r *rapid.T) {
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(r, "quarter hours"))
		want := time.Unix(0, rapid.Int64Range(0, 4e18).Draw(r, "nanoseconds")).In(zone)
		text := want.Format(rapid.SampledFrom(layouts).Draw(r, "layout"))
		if got, _, err := Parse([]byte(text), DayFirst); err != nil || !got.Equal(want) {
			r.Fatalf("%s gives %v, %v", text, got, err)
		}
	})
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]error{
		"01/02/2024 10:00": ErrAmbiguous, "1-2-24": ErrAmbiguous,
		"2023-02-29": ErrNotDate, "13/13/2024": ErrNotDate, "2024-01-01 24:00": ErrNotDate, "2024-01-01 13:00 PM": ErrNotDate,
		"2024-01-01 10:00:00 EST": ErrNotDate, "10:00:00": ErrNotDate, "1 Foo 2024": ErrNotDate, "1.2.3": ErrNotDate,
	} {
		if got, _, err := Parse([]byte(text), Unknown); !errors.Is(err, want) {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"2023-11-16 18:15:46.6805900", "2024-05-10 00:00:00+00:00", "5/13/2024 1:02 PM", "1st Feb 24", "01.02.2024"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, order, err := Parse([]byte(text), Unknown)
		if err != nil {
			return
		}
		// A leading space sends a text the slow way.
		if again, _, err := Parse([]byte(" "+text), order); err == nil && !again.Equal(got) {
			t.Fatalf("the quick way gives %v and the slow way %v", got, again)
		}
	})
}
