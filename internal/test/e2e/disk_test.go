package e2e

import (
	"os/exec"
	"testing"
)

// The disk is a small tmpfs in a mount namespace of the story's own. The timeouts
// turn a build that hangs into a wrong exit status.
const fullDiskProject = `
-- models/m.sql --
MODEL (materialized incremental, unique_key id, cursor id, on_schema_change sync_all_columns);
SELECT id, md5(id::TEXT) AS a, md5(id || 'x') AS b FROM range(150000) r(id)
-- story.sh --
set -e
mkdir disk; mount -t tmpfs -o size=48m tmpfs disk; cp -r moult.yaml models disk; cd disk
leave() { rm -f fill; head -c "$(df -k . | awk -v free="$1" 'NR == 2 {print $4 - free}')k" /dev/zero >fill || true; }
build() { timeout -s KILL 60 moult build >../out 2>&1 ||
	echo "$1: $? $(grep -Eic 'no space|disk.*full' ../out | sed 's/^[1-9].*/named/')"; cat ../out >&2; }
moult build >/dev/null
moult schedule create nightly --every 24h >/dev/null 2>&1
moult schedule pause nightly >/dev/null
sed -i 's/ AS a, .* AS b/ AS a/' models/m.sql
for free in 3000 300 40 0; do leave $free; build $free; done

rm fill
moult dev >../dev.log 2>&1 &
until grep -q Serving ../dev.log; do sleep 0.1; done
leave 0
build dev
wait $! || echo "dev stopped: $(grep -c M336 ../dev.log)"

rm fill
moult query 'SELECT count(b) AS kept FROM m' --format csv
moult schedule list | grep -o nightly
moult build >&2 && echo built
`

func TestAFullDiskFailsTheBuild(t *testing.T) {
	t.Parallel()
	if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
		t.Skipf("no mount namespace can be made: %v", err)
	}
	story := newSite(t, fullDiskProject).spawn("unshare", "-rm", "sh", "story.sh").exits(0)
	equal(t, story.stdout.String(),
		"3000: 1 named\n300: 1 named\n40: 1 named\n0: 1 named\ndev: 1 named\ndev stopped: 1\nkept\n150000\nnightly\nbuilt\n")
}
