package jsonscan

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"testing"
	"unicode/utf8"
)

// decode builds from the walkers what encoding/json gives with UseNumber.
func decode(value []byte) (any, error) {
	switch value[0] {
	case '{':
		object := map[string]any{}
		return object, Members(value, func(key, member []byte) (err error) {
			object[string(key)], err = decode(member)
			return err
		})
	case '[':
		array := []any{}
		err := Elements(value, func(element []byte) error {
			v, err := decode(element)
			array = append(array, v)
			return err
		})
		return array, err
	case '"':
		text, err := Text(value)
		return string(text), err
	case 'n':
		return nil, nil
	case 't', 'f':
		return value[0] == 't', nil
	}
	return json.Number(value), nil
}

// Valid arrays must read as encoding/json reads them, wherever the buffer ends. Anything else must not panic or hang.
func FuzzAgainstTheStandardLibrary(f *testing.F) {
	for _, text := range []string{
		`[]`, "[ {\"a\" : [1, -2e3,\n{}], \"b\\\\\": \"}\\\"\\\\\\\"\"},\n null , \"x\",5]", `[{"\u00e9\ud83d\ude00\ud83d\n\/":true}]`,
		`[{"long enough to cross a buffer": "\\\\\\\\\\\\\\\\\\\"\"\"\"\"\"\"\"\"\\"}]`, "{\"a\":1}\n{\"a\n", `[{]},}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := []any{}
		s := NewSplitter("t", bufio.NewReaderSize(bytes.NewReader(text), 16), 1<<20)
		var err error
		for err == nil {
			var record []byte
			var v any
			if record, _, err = s.Next(); err == nil {
				v, err = decode(record)
				got = append(got, v)
			}
		}
		shallow := bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= MaxDepth
		if !json.Valid(text) || text[0] != '[' || !shallow || !utf8.Valid(text) || bytes.Contains(text, []byte("\r")) {
			return
		}
		var want []any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&want) != nil || !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v; want %#v", got, err, want)
		}
	})
}

func TestLongRecordsAreRefused(t *testing.T) {
	s := NewSplitter("t", bufio.NewReader(bytes.NewReader(append([]byte("\n{\""), make([]byte, 2<<20)...))), 1<<20)
	if _, _, err := s.Next(); err == nil || !bytes.HasPrefix([]byte(err.Error()), []byte("t:2: the record is longer than 1 MiB")) {
		t.Errorf("got %v", err)
	}
}
