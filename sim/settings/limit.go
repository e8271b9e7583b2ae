package settings

import "math"

// Limit is a count that may be written as inf.
type Limit int

// Unlimited is the Limit written as inf.
const Unlimited Limit = math.MaxInt
