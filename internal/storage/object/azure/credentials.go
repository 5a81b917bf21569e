package azure

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

// A grant's KeyID says how it opens the account, in Hadoop's words.
const (
	byKey       = "SharedKey"
	bySignature = "SAS"
	byToken     = "OAuth"
)

// azureDomains are those whose accounts may be shown credentials that do not name one. A path must not be able to send them elsewhere.
var azureDomains = []string{".core.windows.net", ".core.chinacloudapi.cn", ".core.usgovcloudapi.net", ".storage.azure.net", ".fabric.microsoft.com"}

func (c *container) endpoint(environment map[string]string) (string, error) {
	if endpoint := conf.AzureEndpoint.Get(c.conf); endpoint != "" {
		return object.WithScheme(endpoint, "https") + "/" + c.account, nil
	}
	if endpoint := environment["BlobEndpoint"]; endpoint != "" {
		return object.WithScheme(endpoint, "https"), nil
	}
	for _, domain := range azureDomains {
		if strings.HasSuffix(c.host, domain) {
			return "https://" + strings.Replace(c.host, ".dfs.", ".blob.", 1), nil
		}
	}
	return "", fmt.Errorf("%s is not one of Azure's hosts; correct it, or set %s", c.host, conf.AzureEndpoint.Name)
}

// environment returns the fields of a connection string, as the variables of Azure's
// tools give them. It is empty if they are for another account.
func (c *container) environment() map[string]string {
	fields := map[string]string{
		"AccountName": os.Getenv("AZURE_STORAGE_ACCOUNT"), "AccountKey": os.Getenv("AZURE_STORAGE_KEY"), "SharedAccessSignature": os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
	}
	if text := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); text != "" {
		clear(fields)
		for field := range strings.SplitSeq(text, ";") {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
	}
	if endpoint, err := url.Parse(fields["BlobEndpoint"]); fields["AccountName"] == "" && err == nil {
		fields["AccountName"], _, _ = strings.Cut(endpoint.Hostname(), ".")
	}
	if cmp.Or(fields["AccountName"], c.account) != c.account {
		return nil
	}
	return fields
}

func (c *container) Discover(ctx context.Context) (grant storage.Grant, err error) {
	environment := c.environment()
	if grant.Endpoint, err = c.endpoint(environment); err != nil {
		return grant, err
	}
	key, signature := conf.AzureKey.Get(c.conf), conf.AzureSAS.Get(c.conf)
	if key == "" && signature == "" && conf.AzureClient.Get(c.conf) == "" {
		key, signature = environment["AccountKey"], environment["SharedAccessSignature"]
	}
	switch kind := conf.AzureAuth.Get(c.conf); {
	case key != "" && cmp.Or(kind, byKey) == byKey:
		grant.KeyID, grant.Secret = byKey, key
	case signature != "" && cmp.Or(kind, bySignature) == bySignature:
		grant.KeyID, grant.Token = bySignature, strings.TrimPrefix(signature, "?")
	case cmp.Or(kind, byToken) == byToken:
		token, err := c.signIn(ctx)
		if err != nil {
			return grant, fmt.Errorf(`no credentials for Azure; run "az login", or set AZURE_STORAGE_KEY or %s.%s: %w`, conf.AzureKey.Name, c.host, err)
		}
		grant.KeyID, grant.Token, grant.Expires = byToken, token.Token, token.ExpiresOn
	default:
		return grant, fmt.Errorf("%s is %q, but must be SharedKey with %s, SAS with %s, or OAuth", conf.AzureAuth.Name, kind, conf.AzureKey.Name, conf.AzureSAS.Name)
	}
	return grant, nil
}

func (c *container) signIn(ctx context.Context) (azcore.AccessToken, error) {
	credential, err := c.credential()
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
}

func (c *container) credential() (azcore.TokenCredential, error) {
	client, secret := conf.AzureClient.Get(c.conf), conf.AzureClientSecret.Get(c.conf)
	switch {
	case client == "":
		return azidentity.NewDefaultAzureCredential(nil)
	case secret == "":
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(client)})
	}
	authority, err := url.Parse(conf.AzureTokenURL.Get(c.conf))
	if err != nil || authority.Host == "" {
		return nil, fmt.Errorf("write %s like https://login.microsoftonline.com/TENANT/oauth2/token", conf.AzureTokenURL.Name)
	}
	tenant, _, _ := strings.Cut(strings.TrimPrefix(authority.Path, "/"), "/")
	options := azidentity.ClientSecretCredentialOptions{DisableInstanceDiscovery: true} // the user has named the authority
	options.Cloud.ActiveDirectoryAuthorityHost = "https://" + authority.Host
	return azidentity.NewClientSecretCredential(tenant, client, secret, &options)
}
