// Package luavm runs the limiter's script in this process, with as much of
// Redis's Lua environment as the script uses.
package luavm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"sluice/limit/internal/embedded/keyspace"
)

// A VM is one Lua state over one key space. It is not safe for concurrent use.
type VM struct {
	state  *lua.LState
	script *lua.LFunction
	space  *keyspace.Space
	packed []byte
}

// New compiles the script. It panics if that is not Lua, as regexp.MustCompile would.
func New(source string, space *keyspace.Space) *VM {
	// The stack must hold all the keys of a call at once.
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 8192, CallStackSize: 32})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	script, err := state.LoadString(source)
	if err != nil {
		panic(err)
	}
	vm := &VM{state: state, script: script, space: space}
	for name, functions := range map[string]map[string]lua.LGFunction{
		"redis":  {"call": vm.call},
		"struct": {"pack": vm.pack, "unpack": unpack},
		"string": {"format": format, "sub": sub, "find": find},
		"table":  {"concat": vm.concat},
	} {
		state.SetGlobal(name, state.SetFuncs(state.NewTable(), functions))
	}
	return vm
}

// Run runs the script with one argument, and returns its reply.
func (vm *VM) Run(keys []string, arg []byte) (string, error) {
	state := vm.state
	keyTable, argTable := state.CreateTable(len(keys), 0), state.CreateTable(1, 0)
	for _, key := range keys {
		keyTable.Append(lua.LString(key))
	}
	argTable.Append(lua.LString(arg))
	state.SetGlobal("KEYS", keyTable)
	state.SetGlobal("ARGV", argTable)

	state.Push(vm.script)
	if err := state.PCall(0, 1, nil); err != nil {
		return "", fmt.Errorf("the script failed: %w", err)
	}
	defer state.Pop(1)
	return state.ToString(-1), nil
}
