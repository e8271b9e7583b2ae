package jsonscan

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrSyntax is wrapped by every error that the text itself causes in this file's functions.
var ErrSyntax = errors.New("not valid JSON")

func syntax(want string, at []byte) error {
	if len(at) == 0 {
		return fmt.Errorf("%w: it ends where %s should follow; the file may be cut short", ErrSyntax, want)
	}
	return fmt.Errorf("%w: expected %s at %q", ErrSyntax, want, at[:min(len(at), 20)])
}

// Members calls visit with each key of an object, unquoted, and with its value as written.
func Members(object []byte, visit func(key, value []byte) error) error {
	return walk(object, '{', '}', func(text []byte) ([]byte, error) {
		if !IsString(text) {
			return nil, syntax("a key in double quotes", text)
		}
		quoted, text, err := cutValue(text)
		if err != nil {
			return nil, err
		}
		key, err := Text(quoted)
		if err != nil {
			return nil, err
		}
		if text = skipSpace(text); len(text) == 0 || text[0] != ':' {
			return nil, syntax("a colon", text)
		}
		value, text, err := cutValue(skipSpace(text[1:]))
		if err != nil {
			return nil, fmt.Errorf("key %.60q: %w", key, err)
		}
		return text, visit(key, value)
	})
}

// Elements calls visit with each element of an array, as written.
func Elements(array []byte, visit func(value []byte) error) error {
	return walk(array, '[', ']', func(text []byte) ([]byte, error) {
		value, text, err := cutValue(text)
		if err != nil {
			return nil, err
		}
		return text, visit(value)
	})
}

// walk calls item, which returns the text that follows it, for each item between the brackets. A last comma is allowed.
func walk(text []byte, opening, closing byte, item func([]byte) ([]byte, error)) (err error) {
	if len(text) == 0 || text[0] != opening {
		return syntax(string(rune(opening)), text)
	}
	for text = skipSpace(text[1:]); len(text) == 0 || text[0] != closing; {
		if text, err = item(text); err != nil {
			return err
		}
		switch text = skipSpace(text); {
		case len(text) > 0 && text[0] == ',':
			text = skipSpace(text[1:])
		case len(text) == 0 || text[0] != closing:
			return syntax("a comma or "+string(rune(closing)), text)
		}
	}
	if text = skipSpace(text[1:]); len(text) > 0 {
		return syntax("nothing more", text)
	}
	return nil
}

// cutValue returns the value that text starts with, which is never empty, and the rest.
func cutValue(text []byte) (value, rest []byte, err error) {
	var state nesting
	n, done := state.advance(text)
	switch {
	case !done:
		return nil, nil, syntax("the rest of the record", nil)
	case n == 0 || state.depth > 0:
		return nil, nil, syntax("a value", text)
	}
	return text[:n], text[n:], nil
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// IsString reports whether a value, as written, is a string.
func IsString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// Text returns a string without its quotes and escapes, nothing for null, and any other value as written.
// Half of a surrogate pair becomes U+FFFD.
func Text(value []byte) ([]byte, error) {
	if !IsString(value) || len(value) < 2 {
		if string(value) == "null" {
			return nil, nil
		}
		return value, nil
	}
	value = value[1 : len(value)-1]
	if bytes.IndexByte(value, '\\') < 0 {
		return value, nil
	}
	out := make([]byte, 0, len(value))
	for {
		at := bytes.IndexByte(value, '\\')
		if at < 0 {
			return append(out, value...), nil
		}
		r, size := escape(value[at:])
		if size == 0 {
			return nil, syntax("a known escape", value[at:])
		}
		if utf16.IsSurrogate(r) {
			if low, n := escape(value[at+size:]); utf16.DecodeRune(r, low) != utf8.RuneError {
				r, size = utf16.DecodeRune(r, low), size+n
			}
		}
		out, value = utf8.AppendRune(append(out, value[:at]...), r), value[at+size:]
	}
}

// escape decodes the escape that text starts with. Its size is 0 if there is none.
func escape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(`"\/bfnrt`), text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	if text[1] == 'u' && len(text) >= 6 {
		if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}
