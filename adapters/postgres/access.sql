-- A relation's comment, and its access as the JSON of the type of that name.
SELECT obj_description(c.oid, 'pg_class'), json_build_object(
  'table', c.relname, 'row_security', c.relrowsecurity, 'forced', c.relforcerowsecurity,
  'view_options', ARRAY(SELECT option FROM unnest(c.reloptions) AS option WHERE option ~ '^security_\w+=(t|y|on|1)'),
  'policies', ARRAY(
    SELECT json_build_object('name', p.polname, 'permissive', p.polpermissive,
      'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
      'roles', ARRAY(SELECT CASE role WHEN 0 THEN 'public' ELSE pg_get_userbyid(role) END FROM unnest(p.polroles) AS role),
      'using', pg_get_expr(p.polqual, c.oid), 'check', pg_get_expr(p.polwithcheck, c.oid),
      'columns', ARRAY(
        SELECT a.attname FROM pg_depend AS d JOIN pg_attribute AS a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
        WHERE d.classid = 'pg_policy'::regclass AND d.objid = p.oid AND d.refobjid = c.oid))
    FROM pg_policy AS p WHERE p.polrelid = c.oid ORDER BY p.polname),
  'grants', ARRAY(
    SELECT json_build_object('privilege', g.privilege_type, 'column', acls.attname, 'grantable', g.is_grantable,
      'role', CASE g.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(g.grantee) END)
    FROM (SELECT NULL::name, c.relacl
      UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped) AS acls (attname, acl),
      aclexplode(acls.acl) AS g
    WHERE g.grantee <> c.relowner))::text
FROM pg_class AS c WHERE c.oid = :relation
