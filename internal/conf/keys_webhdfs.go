package conf

import "errors"

// The values of [WebHDFSProxy].
const (
	ProxyAuto   = "auto"
	ProxyAlways = "always"
	ProxyNever  = "never"
)

// WebHDFSProxy is read by masters.
var WebHDFSProxy = define("text", "howdah.webhdfs.proxy", ProxyAuto,
	"When a master carries WebHDFS data itself and does not redirect to a worker: always, never, or auto, which is when the request came through a forwarded port.",
	func(s string) (string, error) {
		if s != ProxyAuto && s != ProxyAlways && s != ProxyNever {
			return "", errors.New("write auto, always or never")
		}
		return s, nil
	})
