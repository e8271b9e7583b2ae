// Package fit fits distributions to positive data by maximum likelihood and says how well they fit.
//
// Make a [Sample] that knows how its values were recorded ([Exact], [Counts] or [Gaps]), then [Rank] the families on
// it, or fit one with [Estimate]. Every family has its location fixed at 0: with a free location the likelihood of
// tied data is unbounded. Rounded values are fitted by the probability of the rounded value, so none is dropped.
package fit
