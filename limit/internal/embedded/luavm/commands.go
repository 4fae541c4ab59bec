package luavm

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// call is redis.call, for the commands in the forms that the script uses. The
// script ignores what a write returns, so writes return nothing.
func (vm *VM) call(state *lua.LState) int {
	space, text := vm.space, state.CheckString
	switch command := text(1); command {
	case "SET": // key value EX seconds
		space.Set(text(2), text(3), integer(state, 5))
	case "SETRANGE":
		space.SetRange(text(2), int(integer(state, 3)), text(4))
	case "EXPIRE":
		space.Expire(text(2), integer(state, 3))
	case "DEL":
		space.Delete(text(2))
	case "ZADD": // key [XX] score member
		last := state.GetTop()
		if _, exists := space.Score(text(2), text(last)); exists || text(3) != "XX" {
			space.Add(text(2), text(last), integer(state, last-1))
		}
	case "ZREM":
		space.Remove(text(2), text(3))
	case "ZREMRANGEBYSCORE": // key -inf bound
		space.RemoveUpTo(text(2), integer(state, 4))
	default:
		state.Push(vm.read(state, command))
		return 1
	}
	return 0
}

func (vm *VM) read(state *lua.LState, command string) lua.LValue {
	space, text := vm.space, state.CheckString
	switch command {
	case "TIME":
		clock := state.CreateTable(2, 0)
		clock.Append(lua.LNumber(space.Time() / 1e6))
		clock.Append(lua.LNumber(space.Time() % 1e6))
		return clock
	case "MGET":
		values := state.CreateTable(state.GetTop()-1, 0)
		for i := 2; i <= state.GetTop(); i++ {
			if value, ok := space.Get(text(i)); ok {
				values.Append(lua.LString(value))
			} else {
				values.Append(lua.LFalse)
			}
		}
		return values
	case "GETRANGE":
		value, _ := space.Get(text(2))
		size := int64(len(value))
		return lua.LString(value[min(integer(state, 3), size):min(integer(state, 4)+1, size)])
	case "ZCOUNT": // key (bound +inf
		return lua.LNumber(space.CountAbove(text(2), integer(state, 3)))
	case "ZSCORE":
		if score, ok := space.Score(text(2), text(3)); ok {
			return lua.LNumber(score)
		}
	default:
		state.RaiseError("the embedded store has no command %s", command)
	}
	return lua.LFalse
}

// integer reads an argument that the script has formatted, perhaps as an open bound.
func integer(state *lua.LState, arg int) int64 {
	n, err := strconv.ParseInt(strings.TrimPrefix(state.CheckString(arg), "("), 10, 64)
	if err != nil {
		state.ArgError(arg, err.Error())
	}
	return n
}
