package settings

import (
	"math"
	"strconv"
)

// Limit is a count that may be written as inf.
type Limit int

// Unlimited is the Limit written as inf.
const Unlimited Limit = math.MaxInt

// MarshalJSON spells no limit as "inf", as a study does.
func (l Limit) MarshalJSON() ([]byte, error) {
	if l == Unlimited {
		return []byte(`"inf"`), nil
	}
	return strconv.AppendInt(nil, int64(l), 10), nil
}
