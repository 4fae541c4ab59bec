// Package yamldoc reads a YAML file of settings, and reports all its errors
// with their lines. It knows no particular setting.
//
// Parse reads the syntax. Walk checks the document against a struct, whose
// fields are Values, structs (sections) or slices of either, and keeps each
// scalar's exact text. Report's readers then turn the text into typed values.
//
// These tags on a field guide the walk:
//
//	mapstructure:"KEY"      the setting's key
//	mapstructure:"@"        the field gets the position of its section
//	mapstructure:",squash"  the struct's settings belong to the enclosing section
//	default:"TEXT"          the text that SetDefaults gives a Value that is not set
//	secret:"true"           messages quote no unknown key that may be part of a secret
//	plain:"KEY"             a plain value stands for the section {KEY: value}
//	oneOrList:"true"        one section stands for a list of one, as a plain value always does
//	commas:"true"           a comma is part of the value, and no sign of a list without brackets
//	ifSection:"MESSAGE"     the error for a section in place of a plain value
package yamldoc

// A Value is one scalar as it was written, or the position of a section.
type Value struct {
	Key     string // the setting, flag or variable; "" when it is not set
	Text    string
	File    string // "" outside a file
	Line    int
	Default bool // the text comes from the setting's default tag
	Invalid bool // an error has been reported here, so a Report drops further ones
}

// Given reports whether the user set the value.
func (v Value) Given() bool { return v.Key != "" && !v.Default }

// Usable reports whether there is text to parse.
func (v Value) Usable() bool { return v.Key != "" && !v.Invalid }

// Or returns v if the user set it, and otherwise other.
func (v Value) Or(other Value) Value {
	if v.Given() {
		return v
	}
	return other
}
