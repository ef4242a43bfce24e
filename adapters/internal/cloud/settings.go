package cloud

import (
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
)

// IsLoopback reports whether a host is this machine, where plain HTTP shows nobody a secret.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Secret gives the value of a key, or else the contents of the file that key_file names.
func Secret(settings adapters.Settings, key string) ([]byte, error) {
	path := settings.Values[key+"_file"]
	if text := settings.Values[key]; text != "" || path == "" {
		return []byte(text), nil
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(settings.Root, path)
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		// The path is left out, as it may be the secret itself under the wrong key.
		return nil, diag.WarehouseSetting.Errorf("the file that %s_file names cannot be read", key).
			WithHint("A relative path starts at the project's folder. To give the file's contents, use the key %s.", key)
	}
	return contents, nil
}

// Masked takes secrets out of a message.
func Masked(message string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}
