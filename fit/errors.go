package fit

// The ways in which data or a request can be unfit for use; test for them with errors.Is.
const (
	ErrValue         = dataError("impossible value")
	ErrTooFew        = dataError("a fit needs at least 2 values")
	ErrConstant      = dataError("all values are equal")
	ErrCoarse        = dataError("the clock is too coarse to show a shape")
	ErrNoMaximum     = dataError("the likelihood has no finite maximum")
	ErrUnknownFamily = dataError("unknown family")
)

type dataError string

func (e dataError) Error() string { return string(e) }

// BadInput marks the error as the user's to mend.
func (dataError) BadInput() bool { return true }
