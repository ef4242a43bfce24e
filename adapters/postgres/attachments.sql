-- A row for each attachment of a relation: kind, name, the statements that create
-- and remove it, and the relation's columns that it uses.
WITH r AS MATERIALIZED (
  SELECT c.*, CAST(:target AS text) AS name,
    CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END AS kind
  FROM pg_class AS c WHERE c.oid = :relation
), columns AS MATERIALIZED (
  SELECT a.* FROM r JOIN pg_attribute AS a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
), grants AS (
  SELECT g.*, NULL::name AS attname FROM r, aclexplode(r.relacl) AS g
  UNION ALL SELECT g.*, a.attname FROM columns AS a, aclexplode(a.attacl) AS g
), attachments (step, kind, name, creation, removal, class, id, attname) AS (
  SELECT 1, 'not null', a.attname::text, format('ALTER TABLE %s ALTER %I SET NOT NULL', r.name, a.attname), NULL, NULL::regclass, NULL::oid, a.attname
  FROM r, columns AS a WHERE a.attnotnull

  -- A serial column's sequence goes with the old table.
  UNION ALL SELECT 1, 'default', a.attname, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', r.name, a.attname, pg_get_expr(f.adbin, f.adrelid)),
    format('ALTER TABLE %s ALTER %I DROP DEFAULT', r.name, a.attname), NULL, NULL, a.attname
  FROM r, columns AS a JOIN pg_attrdef AS f ON f.adrelid = a.attrelid AND f.adnum = a.attnum WHERE a.attgenerated = ''

  UNION ALL SELECT 2, 'index', c.relname, replace(pg_get_indexdef(c.oid), ' ON ONLY ', ' ON '), format('DROP INDEX %s', c.oid::regclass), 'pg_class', c.oid, NULL
  FROM r JOIN pg_index AS i ON i.indrelid = r.oid JOIN pg_class AS c ON c.oid = i.indexrelid
  WHERE i.indisvalid AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = r.oid AND conindid = c.oid AND contype <> 'f')

  UNION ALL SELECT CASE k.contype WHEN 'f' THEN 3 ELSE 2 END, CASE k.contype WHEN 'f' THEN 'foreign key' WHEN 'c' THEN 'check' ELSE 'key' END, k.conname,
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', r.name, k.conname, pg_get_constraintdef(k.oid)),
    format('ALTER TABLE %s DROP CONSTRAINT %I', r.name, k.conname), 'pg_constraint', k.oid, NULL
  FROM r JOIN pg_constraint AS k ON k.conrelid = r.oid WHERE k.contype IN ('p', 'u', 'x', 'c', 'f') AND k.conparentid = 0

  UNION ALL SELECT DISTINCT 3, 'referring key', format('%s on %s', k.conname, k.conrelid::regclass),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.conrelid::regclass, k.conname, pg_get_constraintdef(k.oid)),
    format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname), 'pg_constraint'::regclass, k.oid, NULL::name
  FROM r JOIN pg_depend AS d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = r.oid AND d.classid = 'pg_constraint'::regclass
  JOIN pg_constraint AS k ON k.oid = d.objid WHERE k.contype = 'f' AND k.conrelid <> r.oid AND k.conparentid = 0

  UNION ALL SELECT 4, 'trigger', t.tgname, pg_get_triggerdef(t.oid), format('DROP TRIGGER %I ON %s', t.tgname, r.name), 'pg_trigger', t.oid, NULL
  FROM r JOIN pg_trigger AS t ON t.tgrelid = r.oid WHERE NOT t.tgisinternal
  UNION ALL SELECT 5, 'trigger', t.tgname, format('ALTER TABLE %s %s TRIGGER %I', r.name,
    CASE t.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, t.tgname), NULL, 'pg_trigger', t.oid, NULL
  FROM r JOIN pg_trigger AS t ON t.tgrelid = r.oid WHERE NOT t.tgisinternal AND t.tgenabled <> 'O'

  UNION ALL SELECT 4, 'rule', w.rulename, pg_get_ruledef(w.oid), NULL, NULL, NULL, NULL
  FROM r JOIN pg_rewrite AS w ON w.ev_class = r.oid WHERE w.rulename <> '_RETURN'

  UNION ALL SELECT 4, 'policy', p.polname, concat(
      format('CREATE POLICY %I ON %s AS %s FOR %s TO ', p.polname, r.name, CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END),
      (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(p.polroles) AS role),
      ' USING (' || pg_get_expr(p.polqual, r.oid) || ')', ' WITH CHECK (' || pg_get_expr(p.polwithcheck, r.oid) || ')'),
    format('DROP POLICY %I ON %s', p.polname, r.name), 'pg_policy', p.oid, NULL
  FROM r JOIN pg_policy AS p ON p.polrelid = r.oid
  UNION ALL SELECT 4, 'policy', 'switch', format('ALTER TABLE %s %s ROW LEVEL SECURITY', r.name, switch), NULL, NULL, NULL, NULL
  FROM r, LATERAL (VALUES ('ENABLE', r.relrowsecurity), ('FORCE', r.relforcerowsecurity)) AS switches (switch, is_on) WHERE is_on

  UNION ALL SELECT 4, 'comment', coalesce(a.attname, r.relname), format('COMMENT ON %s IS %L',
    CASE WHEN d.objsubid = 0 THEN r.kind || ' ' || r.name ELSE format('COLUMN %s.%I', r.name, a.attname) END, d.description), NULL, NULL, NULL, a.attname
  FROM r JOIN pg_description AS d ON d.objoid = r.oid AND d.classoid = 'pg_class'::regclass LEFT JOIN columns AS a ON a.attnum = d.objsubid

  UNION ALL SELECT 4, 'publication', p.pubname, NULL, NULL, NULL, NULL, NULL
  FROM r JOIN pg_publication_rel AS m ON m.prrelid = r.oid JOIN pg_publication AS p ON p.oid = m.prpubid

  -- Default privileges would give back what was revoked from the old relation.
  UNION ALL SELECT DISTINCT 6, 'grant', 'by default', format('REVOKE ALL ON %s FROM %s', r.name, CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END),
    NULL, NULL::regclass, NULL::oid, NULL::name
  FROM r, pg_default_acl AS f, aclexplode(f.defaclacl) AS g
  WHERE f.defaclobjtype = 'r' AND pg_get_userbyid(f.defaclrole) = current_user AND f.defaclnamespace IN (0, r.relnamespace) AND g.grantee <> f.defaclrole

  UNION ALL SELECT 7, 'owner', r.relowner::regrole::text, format('ALTER TABLE %s OWNER TO %s', r.name, r.relowner::regrole), NULL, NULL, NULL, NULL
  FROM r WHERE pg_get_userbyid(r.relowner) <> current_user

  UNION ALL SELECT 8, 'grant', 'to ' || role, format('GRANT %s ON %s TO %s%s', string_agg(concat(g.privilege_type, ' (' || quote_ident(g.attname) || ')'), ', '),
    r.name, role, CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END), NULL, NULL, NULL, g.attname
  FROM r, grants AS g, LATERAL (SELECT CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END) AS named (role)
  WHERE g.grantee <> r.relowner GROUP BY r.name, role, g.is_grantable, g.attname
)
SELECT t.kind, t.name, t.creation, t.removal, ARRAY(
  SELECT a.attname::text FROM columns AS a WHERE a.attname = t.attname OR a.attnum IN (
    SELECT d.refobjsubid FROM pg_depend AS d WHERE d.classid = t.class AND d.objid = t.id AND d.refobjid = a.attrelid))
FROM attachments AS t ORDER BY t.step, t.creation
