package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// normalDF is where Student's t is taken as normal; the quantiles differ by less than one part in 10⁷ there.
const normalDF = 1e9

// TCritical returns the t with P(|T| > t) = alpha for Student's T with df degrees of freedom, which may be +Inf.
func TCritical(alpha, df float64) float64 {
	switch {
	case !(alpha > 0 && alpha <= 1 && df > 0):
		return math.NaN()
	case df > normalDF:
		return -distuv.UnitNormal.Quantile(alpha / 2)
	}
	return -distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(alpha / 2)
}

// TTail returns the two-sided p-value P(|T| > |t|) for Student's T with df degrees of freedom.
func TTail(t, df float64) float64 {
	if df > normalDF {
		return math.Erfc(math.Abs(t) / math.Sqrt2)
	}
	return FTail(t*t, 1, df)
}

// FTail returns P(F > f) with df1 and df2 degrees of freedom. It keeps its relative accuracy far into the tail.
func FTail(f, df1, df2 float64) float64 {
	switch {
	case math.IsNaN(f) || !(df1 > 0 && df2 > 0) || math.IsInf(df1+df2, 0):
		return math.NaN()
	case f <= 0:
		return 1
	}
	return mathext.RegIncBeta(df2/2, df1/2, df2/(df2+df1*f))
}
