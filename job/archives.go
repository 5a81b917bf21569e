package job

import _ "github.com/howdah-dev/howdah/internal/har" // every job can read har://
