package workload

import "sync"

// A Cache keeps what is costly to work out (fits, tables, checksums) for the other cells of a study.
// It is safe for concurrent use, and changes no result.
type Cache struct {
	entries sync.Map
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{} }

// remember returns the result of build, which runs once for each key.
func remember[T any](c *Cache, key any, build func() (T, error)) (T, error) {
	once, _ := c.entries.LoadOrStore(key, sync.OnceValues(build))
	return once.(func() (T, error))()
}

// rememberValue is remember for work that cannot fail.
func rememberValue[T any](c *Cache, key any, build func() T) T {
	once, _ := c.entries.LoadOrStore(key, sync.OnceValue(build))
	return once.(func() T)()
}
