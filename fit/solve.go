package fit

import "math"

// root returns a zero of f between a and b, to a relative 1e-12, or NaN if f has one sign at both.
// It uses false position with the Illinois rule, which halves the value at an end that stays put.
func root(f func(float64) float64, a, b float64) float64 {
	fa, fb := f(a), f(b)
	if !(fa*fb <= 0) {
		return math.NaN()
	}
	for range 100 {
		if fb == 0 || math.Abs(b-a) <= 1e-12*math.Abs(b) {
			break
		}
		c := b - fb*(b-a)/(fb-fa)
		if c == b {
			break
		}
		fc := f(c)
		if fc*fb < 0 {
			a, fa = b, fb
		} else {
			fa /= 2
		}
		b, fb = c, fc
	}
	return b
}

// climb returns the place of a maximum of f near (0, 0), where f is a mean log-likelihood and a unit step changes
// the law markedly. It takes Newton steps on finite differences, with the curvature made negative where it is not.
// It takes some 30 values of f, which is what lets a bootstrap refit thousands of times.
func climb(f func(u, v float64) float64) (u, v float64) {
	const h = 1e-4
	height := f(u, v)
	for range 100 {
		east, west, north, south := f(u+h, v), f(u-h, v), f(u, v+h), f(u, v-h)
		gu, gv := (east-west)/(2*h), (north-south)/(2*h)
		uu, vv := (2*height-east-west)/(h*h), (2*height-north-south)/(h*h)
		uv := (east + north + west + south - f(u+h, v+h) - f(u-h, v-h) - 2*height) / (2 * h * h)

		sin, cos := math.Sincos(math.Atan2(2*uv, uu-vv) / 2) // the axes of the curvature
		along := func(x, y float64) float64 {
			curvature := max(math.Abs(uu*x*x+2*uv*x*y+vv*y*y), 1e-7)
			return max(-2, min((gu*x+gv*y)/curvature, 2))
		}
		first, second := along(cos, sin), along(-sin, cos)
		du, dv := first*cos-second*sin, first*sin+second*cos
		if !(gu*du+gv*dv > 1e-11) {
			break
		}
		next := f(u+du, v+dv)
		for tries := 0; !(next > height); tries++ {
			if tries == 20 {
				return u, v
			}
			du, dv = du/2, dv/2
			next = f(u+du, v+dv)
		}
		u, v, height = u+du, v+dv, next
	}
	return u, v
}
