package luavm

import (
	"encoding/binary"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// These are Redis's struct.pack and struct.unpack, for little-endian B, H, I4 and d.

func (vm *VM) pack(state *lua.LState) int {
	b, arg := vm.packed[:0], 1
	for _, code := range []byte(state.CheckString(1)) {
		if code == '<' || code == '4' {
			continue
		}
		arg++
		switch n := float64(state.CheckNumber(arg)); code {
		case 'B':
			b = append(b, uint8(n))
		case 'H':
			b = binary.LittleEndian.AppendUint16(b, uint16(n))
		case 'I':
			b = binary.LittleEndian.AppendUint32(b, uint32(n))
		case 'd':
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(n))
		default:
			state.RaiseError("struct.pack has no format %q", code)
		}
	}
	vm.packed = b
	state.Push(lua.LString(b))
	return 1
}

// unpack returns the values, and then the position after them.
func unpack(state *lua.LState) int {
	format, data, at := state.CheckString(1), state.CheckString(2), state.OptInt(3, 1)-1
	results := 1
	for _, code := range []byte(format) {
		var n lua.LNumber
		switch code {
		case '<', '4':
			continue
		case 'B':
			n, at = lua.LNumber(data[at]), at+1
		case 'H':
			n, at = lua.LNumber(binary.LittleEndian.Uint16([]byte(data[at:at+2]))), at+2
		case 'I':
			n, at = lua.LNumber(binary.LittleEndian.Uint32([]byte(data[at:at+4]))), at+4
		case 'd':
			n, at = lua.LNumber(math.Float64frombits(binary.LittleEndian.Uint64([]byte(data[at:at+8])))), at+8
		default:
			state.RaiseError("struct.unpack has no format %q", code)
		}
		state.Push(n)
		results++
	}
	state.Push(lua.LNumber(at + 1))
	return results
}
