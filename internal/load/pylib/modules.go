package pylib

import (
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// Modules returns dbt's `modules`, with now as the clock. Local time is that of the process. Renders may share it.
func Modules(now func() time.Time) jinja.Object {
	return jinja.Vars{
		"datetime": jinja.Vars{
			"date": dateClass(now), "datetime": dateTimeClass(now), "time": timeClass, "timedelta": timeDeltaClass,
			"tzinfo": &class{name: "datetime.tzinfo", Func: constant(&zone{kind: abstractZone})},
		},
		"pytz":      pytzModule(),
		"re":        reModule,
		"itertools": itertoolsModule,
	}
}
