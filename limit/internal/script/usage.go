package script

import (
	"net/url"
	"strings"

	"sluice/scripts"
)

// A Row is one period of a quota, as scripts/rows.lua describes it.
type Row struct {
	Used, Granted, Excused, Size int64
	From, To                     int64 // Unix seconds
	Kept                         bool
}

func readRow(s string) Row {
	return Row{
		Used: int64(double(s[8:])), Granted: int64(double(s[16:])), Excused: int64(double(s[24:])), Size: int64(double(s[32:])),
		From: int64(uint32At(s[40:])), To: int64(uint32At(s[44:])), Kept: s[49] == 1,
	}
}

// RowOf returns the row in a quota's value, if it has one.
func RowOf(value string) (Row, bool) {
	if len(value) != scripts.RecordSize+scripts.RowSize {
		return Row{}, false
	}
	return readRow(value[scripts.RecordSize:]), true
}

// Row returns the current row of the op's quota, if the script attached one.
func (op *Op) Row() (Row, bool) {
	if op.Limit.Algorithm != scripts.Quota {
		return Row{}, false
	}
	return RowOf(op.Attached)
}

// Rows returns what ActionHistory has read. The last row is the quota's current or latest one.
func (op *Op) Rows() (rows []Row) {
	for s := op.Attached; len(s) >= scripts.RowSize; s = s[scripts.RowSize:] {
		rows = append(rows, readRow(s))
	}
	return rows
}

// IndexPages is the number of keys over which the index of accounts is split.
const IndexPages = len(tagLetters) * len(tagLetters)

const tagLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

var noLimit = &Limit{Settings: Settings{Algorithm: scripts.NoAlgorithm}}

// An Account names a bucket whose usage is kept.
type Account struct{ Client, Name, Scope string }

// pageKey returns the key that lists the clients whose tags start with a and b.
func pageKey(a, b byte) Key {
	k := Key{FormatVersion, indexLetter, '{', a, b}
	copy(k[5:], "-accounts}")
	return k
}

// List returns the op that puts the account in the index, until a Unix second.
func (a Account) List(until int64) Op {
	tag := Digest(a.Client)
	text := url.QueryEscape(a.Client) + "/" + url.QueryEscape(a.Name) + "/" + url.QueryEscape(a.Scope)
	return Op{Action: scripts.ActionList, Key: pageKey(tag[0], tag[1]), Limit: noLimit, Metered: true, Text: text, Token: float64(until)}
}

// ReadPageOf returns the op that reads the page of the index with a client's accounts.
func ReadPageOf(client string) Op {
	op, tag := ReadPage(0), Digest(client)
	op.Key = pageKey(tag[0], tag[1])
	return op
}

// ReadPage returns the op that reads one page of the index.
func ReadPage(n int) Op {
	return Op{Action: scripts.ActionReadList, Key: pageKey(tagLetters[n/len(tagLetters)], tagLetters[n%len(tagLetters)]), Limit: noLimit}
}

// Accounts returns what ActionReadList has read.
func (op *Op) Accounts() (accounts []Account) {
	for line := range strings.Lines(op.Attached) {
		text, _, _ := strings.Cut(line, " ")
		if parts := strings.Split(text, "/"); len(parts) == 3 {
			for i := range parts {
				parts[i], _ = url.QueryUnescape(parts[i]) // List has escaped it
			}
			accounts = append(accounts, Account{parts[0], parts[1], parts[2]})
		}
	}
	return accounts
}
