package jinja

import (
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
)

// Value is a template's value: nil (None), bool, int, *big.Int (only beyond int), float64, Str, *List, *Tuple, *Dict,
// *Set, *Undefined, *Macro, an opaque value such as a range, or a host's own. A host's value does what the interfaces
// below that it implements allow, and prints as its String method says.
type Value = any

// Object has attributes. An attribute goes through ValueOf; one that is an error fails the render.
type Object interface {
	Attr(name string) (Value, bool)
}

// Callable can be called.
type Callable interface {
	Call(*Call) (Value, error)
}

// Sequence can be iterated, measured, indexed, sliced and searched. It is false when it is empty.
type Sequence interface {
	Len() int
	At(i int) Value
}

// Indexer answers value[key].
type Indexer interface {
	Index(key Value) (Value, bool)
}

// Keyed values are equal, also as keys of dicts and sets, when their keys are. Others are equal only to themselves.
type Keyed interface {
	Key() string
}

// Operand takes part in + - * / // % ** == < <= > >= and "in". It stands on the right if reflected is set.
// It reports false for an operator or another operand that it does not know.
type Operand interface {
	Operate(op string, other Value, reflected bool) (result Value, ok bool, err error)
}

// Printer prints as a Str, which may have origins. It comes before a String method.
type Printer interface {
	Str() Str
}

// Formatter reads the specification of a field of str.format, as a date reads {:%Y}.
type Formatter interface {
	FormatSpec(spec string) (string, error)
}

// Numeric is a number of the host's, such as a decimal. Number returns an int, a *big.Int or a float64, which stands in
// for it in the filters on numbers, in formats, and in the operators that it does not answer as an Operand.
type Numeric interface {
	Number() Value
}

// Unary answers the signs "-" and "+" and the filters "abs", "int" and "round", whose precision is arg.
// It reports false for an operation that it does not know.
type Unary interface {
	Unary(op string, arg Value) (result Value, ok bool, err error)
}

// Representer says how a value prints inside a list or dict, as Python's repr does.
type Representer interface {
	Repr() string
}

// Vars is an Object with fixed attributes.
type Vars map[string]Value

// Attr implements Object.
func (v Vars) Attr(name string) (Value, bool) {
	value, ok := v[name]
	return value, ok
}

// ValueOf converts Go's strings, numbers, slices, maps with string keys (in sorted order) and functions of Func's
// signature. Slices and maps are copied. Anything else, a named type included, is returned as it is.
func ValueOf(v any) Value {
	switch x := v.(type) {
	case nil, bool, int, float64, Str, *List, *Dict, *Macro, Func, Vars:
		return v
	case string:
		return plain(x)
	case *big.Int:
		return shrink(x)
	case func(*Call) (Value, error):
		return Func(x)
	case int8, int16, int32, int64:
		return int(reflect.ValueOf(v).Int())
	case uint, uint8, uint16, uint32, uint64:
		return shrink(new(big.Int).SetUint64(reflect.ValueOf(v).Uint()))
	case float32:
		return float64(x)
	}
	switch r := reflect.ValueOf(v); {
	case r.Type().Name() != "":
	case r.Kind() == reflect.Slice:
		items := make([]Value, r.Len())
		for i := range items {
			items[i] = ValueOf(r.Index(i).Interface())
		}
		return &List{items}
	case r.Kind() == reflect.Map && r.Type().Key().Kind() == reflect.String:
		byName := map[string]any{}
		for k, item := range r.Seq2() {
			byName[k.String()] = item.Interface()
		}
		d := &Dict{}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			d.Set(name, byName[name])
		}
		return d
	}
	return v
}

func valuesOf(items []Value) []Value {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = ValueOf(item)
	}
	return values
}

// adopt takes in a value from the host.
func (st *state) adopt(v Value) Value {
	switch v := v.(type) {
	case error:
		st.check(v)
	case string:
		st.checkLength(len(v))
	}
	return ValueOf(v)
}

// Copy returns v with each list, tuple, dict and set in it copied.
func Copy(v Value) (Value, error) {
	return detached(func(st *state) Value { return st.deepCopy(v, map[Value]Value{}) })
}

func (st *state) deepCopy(v Value, copies map[Value]Value) Value {
	switch v.(type) {
	case *List, *Tuple, *Dict, *Set:
		if c, ok := copies[v]; ok {
			return c
		}
	default:
		return v
	}
	st.descend()
	defer st.ascend()
	var items []Value
	switch x := v.(type) {
	case *List:
		items = slices.Clone(x.items)
		copies[v] = &List{items}
	case *Tuple:
		items = slices.Clone(x.items)
		copies[v] = &Tuple{items, x.fields}
	case *Set:
		copies[v] = &Set{*x.members.clone()}
	case *Dict:
		d := x.clone()
		copies[v] = d
		for i, e := range d.entries {
			d.entries[i].value = st.deepCopy(e.value, copies)
		}
	}
	for i, item := range items {
		items[i] = st.deepCopy(item, copies)
	}
	return copies[v]
}

// Truth reports whether v counts as true. A host's value may have a Truth method.
func Truth(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case nil, *Undefined:
		return false
	case int:
		return v != 0
	case float64:
		return v != 0
	case Str:
		return v.text != ""
	case interface{ Truth() bool }:
		return v.Truth()
	case interface{ Len() int }:
		return v.Len() > 0
	case Numeric:
		return Truth(plainNumber(v))
	}
	return true
}

// TypeName returns Python's name for the type of v. A host's value may have a TypeName method.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case Str:
		return "str"
	case *List:
		return "list"
	case *Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case *Set:
		return "set"
	case *Undefined:
		return "Undefined"
	case *Macro:
		return "Macro"
	case interface{ TypeName() string }:
		return v.TypeName()
	case builtin, Func:
		return "function"
	}
	return "object"
}

// Undefined is the value of a name, attribute or item that does not exist. It prints as nothing, is false and empty,
// and fails most other uses.
type Undefined struct {
	name  Value
	owner string // the type that lacks the attribute or item
	hint  string // replaces the usual message
}

// NewUndefined returns the undefined value of a name.
func NewUndefined(name string) *Undefined { return &Undefined{name: plain(name)} }

// Reason says what is undefined.
func (u *Undefined) Reason() string {
	name, isName := u.name.(Str)
	switch _, isInt := u.name.(int); {
	case u.hint != "":
		return u.hint
	case u.owner == "":
		return fmt.Sprintf("'%s' is undefined", name.text)
	case isName:
		return fmt.Sprintf("the %s has no attribute or item '%s'", u.owner, abbreviate(name.text))
	case isInt:
		return fmt.Sprintf("the %s has no item %d", u.owner, u.name)
	}
	return fmt.Sprintf("the %s has no such item", u.owner)
}

func (st *state) needDefined(v Value) {
	if u, ok := v.(*Undefined); ok {
		st.failWith(ErrUndefined, "%s", u.Reason())
	}
}

func (st *state) needLenient(u *Undefined) {
	if !st.env.Lenient {
		st.needDefined(u)
	}
}

// absent marks a variable that is not set, or an argument that is not given. No template sees it.
var absent Value = absentType{}

type absentType struct{}

func isAbsent(v Value) bool {
	_, ok := v.(absentType)
	return ok
}

func isUndefined(v Value) bool {
	_, ok := v.(*Undefined)
	return ok
}
