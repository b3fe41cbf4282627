package host

import "testing"

func TestOnlyTheItemsOfArraysCount(t *testing.T) {
	for text, refused := range map[string]bool{
		`[1,2,3]`:                   false,
		`[1,2,3,4]`:                 true,
		`{"a":[{},{}],"b":[0,0,0]}`: true,
		`{"a":1,"b":2,"c":3,"d":4}`: false,
		`["a name of \",[,,,,"]`:    false,
		`]],,,,`:                    false,
	} {
		if err := CheckItems([]byte(text), 3); (err != nil) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}
