package keysfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeysAreNotLoadedWithoutTheirVariables(t *testing.T) {
	for _, entry := range []string{
		`{id: a, plan: free, key: "${SLUICE_UNSET}"}`,
		`{id: a, plan: free, sha256: "${SLUICE_UNSET}"}`,
		`{id: a, plan: "${SLUICE_UNSET}", key: a}`,
		`{id: a, plan: free, key: a, expires: "${SLUICE_UNSET}"}`,
	} {
		index, err := keysFile(t, "keys:\n  - "+entry+"\n").Load(t.Context())
		if message := fmt.Sprint(err); index != nil || !strings.Contains(message, "keys.yaml:2: ") || !strings.Contains(message, "SLUICE_UNSET") {
			t.Errorf("%s: %v", entry, err)
		}
	}
}
