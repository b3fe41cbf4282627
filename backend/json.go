package backend

import (
	"encoding/json"
	"fmt"
	"slices"
)

// In JSON a Status is its name, a Reading is its value or else its status, and Readings are an
// object by the fields' names. So a recording does not depend on the numbers of any constant.

var statusNames = []string{
	NotRead: "not_read", OK: "ok", Unsupported: "unsupported", NoPermission: "no_permission", Failed: "failed", Pending: "pending",
}

// MarshalText returns the status's name.
func (s Status) MarshalText() ([]byte, error) {
	if int(s) >= len(statusNames) {
		return nil, fmt.Errorf("there is no status %d", s)
	}
	return []byte(statusNames[s]), nil
}

// UnmarshalText is the reverse of MarshalText.
func (s *Status) UnmarshalText(name []byte) error {
	i := slices.Index(statusNames, string(name))
	if i < 0 {
		return fmt.Errorf("there is no status %.40q", name)
	}
	*s = Status(i)
	return nil
}

// MarshalJSON returns the value, or else the status.
func (r Reading) MarshalJSON() ([]byte, error) {
	if r.OK() {
		return json.Marshal(r.Value)
	}
	return json.Marshal(r.Status)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (r *Reading) UnmarshalJSON(data []byte) error {
	*r = Reading{}
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, &r.Status)
	}
	r.Status = OK
	return json.Unmarshal(data, &r.Value)
}

// MarshalJSON leaves out the fields that were not read.
func (rs Readings) MarshalJSON() ([]byte, error) {
	byName := map[string]Reading{}
	for f, r := range rs {
		if r.Status != NotRead {
			byName[specs[f].name] = r
		}
	}
	return json.Marshal(byName)
}

// UnmarshalJSON skips the fields that this release does not know, and fails impossible values.
func (rs *Readings) UnmarshalJSON(data []byte) error {
	var byName map[string]Reading
	err := json.Unmarshal(data, &byName)
	for f := range NumFields {
		rs.Set(f, byName[specs[f].name])
	}
	return err
}

// MarshalJSON leaves out the empty places.
func (u MIGUUIDs) MarshalJSON() ([]byte, error) { return json.Marshal(u.List()) }
