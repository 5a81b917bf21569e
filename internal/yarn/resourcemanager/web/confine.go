package web

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/ipc"
)

const policyHeader = "Content-Security-Policy"

// confine keeps a page from acting as a viewer who is not its application's user.
//
// All applications share the proxy's origin, and nothing can hold a script to a
// part of one, so none runs. An origin of its own would not do either: the
// page's requests for its styles would then be another site's, which are refused.
// Spark kills a job at a GET, so even images and redirects stay below base.
//
// For its own user a page is left as it is: the application has their token anyway.
func confine(header http.Header, in *http.Request, base string) error {
	own := auth.Scheme(in) + "://" + in.Host + base
	header.Add(policyHeader, fmt.Sprintf("sandbox allow-same-origin allow-forms allow-downloads; default-src 'none'; "+
		"style-src %s 'unsafe-inline'; img-src %[1]s data:; font-src %[1]s; form-action %[1]s; base-uri 'none'; frame-ancestors 'none'", own))
	location := header.Get("Location")
	if location == "" {
		return nil
	}
	to, err := in.URL.Parse(location)
	if err != nil || !strings.HasPrefix(to.EscapedPath()+"/", base) || !strings.HasPrefix(path.Clean(to.Path)+"/", base) {
		return leadsElsewhere(location)
	}
	header.Set("Location", to.RequestURI()) // as it was checked, whatever a browser would make of the original
	return nil
}

// sharesPort reports whether an address may be the proxy's own, under any of its names.
func sharesPort(address *url.URL, in *http.Request) bool {
	return portOf(in.Context(), address) == portOf(in.Context(), &url.URL{Scheme: auth.Scheme(in), Host: in.Host})
}

func leadsElsewhere(address string) error {
	return ipc.Errorf(forbiddenException, "this page of another user's application leads on to %.300q; open that yourself if you trust it", address)
}
