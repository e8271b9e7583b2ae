// Package atomicfile replaces files so that a reader, or a crash, sees the old content or the new and never a part.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with what fill writes, creating its folder if need be. The writer is buffered, and
// Write reports its errors even when fill ignores them. On any error the old file stays as it was.
// A link is followed, and a replaced file keeps its permissions.
func Write(path string, fill func(io.Writer) error) error {
	if err := write(path, fill); err != nil {
		var onTemporary *fs.PathError
		if errors.As(err, &onTemporary) && filepath.Ext(onTemporary.Path) == ending {
			err = onTemporary.Err
		}
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// WriteText is [Write] for content that is at hand.
func WriteText(path, text string) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

const ending = ".partial"

func write(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return errors.New("it exists and is not a plain file; choose another name")
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// Unlike os.CreateTemp, this honours the umask, so that a group can share a folder of results.
	temporary := filepath.Join(dir, "."+rand.Text()+ending)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	if err := fill(buffer); err != nil {
		return err
	}
	for _, step := range []func() error{buffer.Flush, file.Sync, file.Close} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.Rename(temporary, path)
}
