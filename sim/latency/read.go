package latency

import (
	"errors"
	"io/fs"

	"harness/sim/settings"
	"harness/traces/textfile"
)

// maxFileBytes is far above the size of any latency.yaml or config.json.
const maxFileBytes = 4 << 20

// read returns the file that a key names, as UTF-8.
func read(readFile func(string) ([]byte, error), key, path string) ([]byte, error) {
	if readFile == nil {
		return nil, settings.Errorf(key, "cannot read %s: the program gave no way to read files", path)
	}
	data, err := readFile(path)
	if err == nil && len(data) > maxFileBytes {
		err = errors.New("it is larger than 4 MiB")
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return nil, settings.Errorf(key, "cannot read %s: %v; check the path, which is relative to the study file", path, err)
	}
	return data, nil
}
