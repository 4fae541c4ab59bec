package luavm

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// format is string.format for a lone %d. gopher-lua's took a tenth of a decision's time.
func format(state *lua.LState) int {
	if state.CheckString(1) != "%d" {
		state.ArgError(1, "the embedded store has only the format %d")
	}
	state.Push(lua.LString(strconv.FormatInt(state.CheckInt64(2), 10)))
	return 1
}

// sub is string.sub for positions that count from the start.
func sub(state *lua.LState) int {
	text := state.CheckString(1)
	end := min(state.OptInt(3, len(text)), len(text))
	state.Push(lua.LString(text[min(state.CheckInt(2)-1, end):end]))
	return 1
}

// find is string.find for plain text, from a given position.
func find(state *lua.LState) int {
	text, wanted, from := state.CheckString(1), state.CheckString(2), state.CheckInt(3)
	i := strings.Index(text[from-1:], wanted)
	if i < 0 {
		state.Push(lua.LNil)
		return 1
	}
	state.Push(lua.LNumber(from + i))
	state.Push(lua.LNumber(from + i + len(wanted) - 1))
	return 2
}

// concat is table.concat for strings. gopher-lua's puts all the items on its stack,
// which a long sliding window overflows, and finds one even in an empty range.
func (vm *VM) concat(state *lua.LState) int {
	items, separator, b := state.CheckTable(1), state.OptString(2, ""), vm.packed[:0]
	for i, last := state.OptInt(3, 1), state.OptInt(4, items.Len()); i <= last; i++ {
		item, ok := items.RawGetInt(i).(lua.LString)
		if !ok {
			state.RaiseError("table.concat has no string at %d", i)
		}
		if b = append(b, item...); i < last {
			b = append(b, separator...)
		}
	}
	vm.packed = b
	state.Push(lua.LString(b))
	return 1
}
