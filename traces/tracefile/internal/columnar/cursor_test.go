package columnar

import (
	"testing"

	"github.com/apache/arrow-go/v18/parquet/schema"
)

func TestDecimalsInBytes(t *testing.T) {
	value := bytesMeaning([][]byte{{0x00, 0x05, 0xdc}, {0xff, 0xff, 0x06}, {0x00}}, schema.NewDecimalLogicalType(6, 3))
	for i, want := range []float64{1.5, -0.25, 0} {
		if got := value(i).Float; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
