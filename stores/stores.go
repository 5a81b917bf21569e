// Package stores adds object stores to a job. Import it for its effect:
//
//	import _ "github.com/howdah-dev/howdah/stores"
//
// Paths may then begin with s3a://, s3://, gs://, abfs:// or abfss://. It is a package
// of its own so that a job which needs none of them links no vendor's library.
// docs/object-stores.md has the credentials and settings.
package stores

import (
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object/azure"
	"github.com/howdah-dev/howdah/internal/storage/object/gcs"
	"github.com/howdah-dev/howdah/internal/storage/object/s3"
)

func init() {
	storage.Register("s3a", s3.Mount)
	storage.Register("s3", s3.Mount)
	storage.Register("gs", gcs.Mount)
	storage.Register("abfs", azure.Mount)
	storage.Register("abfss", azure.Mount)
}
