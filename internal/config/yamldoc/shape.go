package yamldoc

import (
	"maps"
	"reflect"
)

var valueType = reflect.TypeFor[Value]()

// A shape is the settings of one section.
type shape struct {
	typ    reflect.Type
	keys   []string // in the order of the struct
	fields map[string]reflect.StructField
}

func shapeOf(t reflect.Type) *shape {
	s := &shape{typ: t, fields: map[string]reflect.StructField{}}
	for field := range t.Fields() {
		switch key := field.Tag.Get("mapstructure"); key {
		case AtKey:
		case ",squash":
			group := shapeOf(field.Type)
			s.keys = append(s.keys, group.keys...)
			maps.Copy(s.fields, group.fields)
		default:
			s.keys, s.fields[key] = append(s.keys, key), field
		}
	}
	return s
}

// Settings returns the tags of every setting of the section T, at any depth, by dotted key.
func Settings[T any]() map[string]reflect.StructTag {
	tags := map[string]reflect.StructTag{}
	var collect func(t reflect.Type, prefix string)
	collect = func(t reflect.Type, prefix string) {
		for key, field := range shapeOf(t).fields {
			tags[prefix+key] = field.Tag
			if item := itemType(field.Type); item != valueType {
				collect(item, prefix+key+".")
			}
		}
	}
	collect(reflect.TypeFor[T](), "")
	return tags
}

// itemType returns the type of a list's items, and any other type as it is.
func itemType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return t
}

// SetDefaults gives each unset Value with a default tag that text, in lists' entries too.
func SetDefaults[T any](section *T) { setDefaults(reflect.ValueOf(section).Elem(), "") }

func setDefaults(v reflect.Value, tag reflect.StructTag) {
	switch {
	case v.Type() == valueType:
		if text, ok := tag.Lookup("default"); ok && v.IsZero() {
			v.Set(reflect.ValueOf(Value{Key: tag.Get("mapstructure"), Text: text, Default: true}))
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			setDefaults(v.Index(i), "")
		}
	default:
		for field, inner := range v.Fields() {
			setDefaults(inner, field.Tag)
		}
	}
}
