// Package figures describes pictures as data ([Figure]) and draws them in one colour-blind-safe style.
//
// [Draw] lays a figure out once, as shapes and text measured in points from the top left corner. The resulting
// [Picture] is then written as PNG, SVG or PDF, so the three agree. The layout is done here because gonum/plot's does
// not wrap text or align panels; its canvas paints the PNG.
package figures
