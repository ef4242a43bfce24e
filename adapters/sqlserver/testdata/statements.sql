-- an awkward rename
EXEC sp_rename N'[it''s].[a.b]]].[x]]''y]', N'[new] it''s', N'COLUMN'

-- a rename that the key follows
EXEC sp_rename N'[dbo].[orders].[id]', N'n', N'COLUMN'
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a rename under a filter and a check
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [positive]
DROP INDEX [by_code] ON [dbo].[orders]
EXEC sp_rename N'[dbo].[orders].[amount]', N'revenue', N'COLUMN'
CREATE UNIQUE NONCLUSTERED INDEX [by_code] ON [dbo].[orders] ([code] DESC) INCLUDE ([revenue]) WHERE ([revenue]>(0))
ALTER TABLE [dbo].[orders] WITH CHECK ADD CONSTRAINT [positive] CHECK ([revenue]>=abs([revenue]))
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a longer text
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [to_codes]
DROP INDEX [store] ON [dbo].[orders]
DROP INDEX [by_code] ON [dbo].[orders]
ALTER TABLE [dbo].[orders] ALTER COLUMN [code] nvarchar(9) COLLATE Latin1_General_BIN2 NOT NULL
CREATE UNIQUE NONCLUSTERED INDEX [by_code] ON [dbo].[orders] ([code] DESC) INCLUDE ([amount]) WHERE ([amount]>(0))
CREATE NONCLUSTERED COLUMNSTORE INDEX [store] ON [dbo].[orders] ([code])
ALTER TABLE [dbo].[orders] WITH NOCHECK ADD CONSTRAINT [to_codes] FOREIGN KEY ([code]) REFERENCES [dbo].[codes] ([id]) ON DELETE NO ACTION ON UPDATE CASCADE; ALTER TABLE [dbo].[orders] NOCHECK CONSTRAINT [to_codes]
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a renamed and wider key
ALTER TABLE [dbo].[lines] DROP CONSTRAINT [of_line]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [pk]
EXEC sp_rename N'[dbo].[orders].[id]', N'n', N'COLUMN'
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] bigint NOT NULL
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([n])
ALTER TABLE [dbo].[lines] WITH CHECK ADD CONSTRAINT [of_line] FOREIGN KEY ([id]) REFERENCES [dbo].[orders] ([n]) ON DELETE SET NULL ON UPDATE NO ACTION
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a drop
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [to_codes]
DROP INDEX [store] ON [dbo].[orders]
DROP INDEX [by_code] ON [dbo].[orders]
ALTER TABLE [dbo].[orders] DROP COLUMN [code]
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a replaced column
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [one]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [positive]
DROP INDEX [by_code] ON [dbo].[orders]
ALTER TABLE [dbo].[orders] DROP COLUMN [amount]
ALTER TABLE [dbo].[orders] ADD [amount] real NULL
CREATE UNIQUE NONCLUSTERED INDEX [by_code] ON [dbo].[orders] ([code] DESC) INCLUDE ([amount]) WHERE ([amount]>(0))
ALTER TABLE [dbo].[orders] WITH CHECK ADD CONSTRAINT [positive] CHECK ([amount]>=abs([amount]))
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a zone that goes
UPDATE [dbo].[orders] SET [at] = SWITCHOFFSET([at], '+00:00')
ALTER TABLE [dbo].[orders] ALTER COLUMN [at] datetime2(7) NOT NULL
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a rebuild that renames two columns and loses one
SELECT TOP (0) q.* INTO [shop].[dbo].[_moult_new_orders] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT 1 AS n, 2 AS revenue
) AS q ON 1 = 0
INSERT INTO [shop].[dbo].[_moult_new_orders] WITH (TABLOCK) SELECT * FROM (
SELECT 1 AS n, 2 AS revenue
) AS q
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [to_codes]
ALTER TABLE [dbo].[lines] DROP CONSTRAINT [of_line]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [one]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [positive]
DROP INDEX [store] ON [dbo].[orders]
DROP INDEX [by_code] ON [dbo].[orders]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [pk]
EXEC sp_rename N'[dbo].[orders]', N'kept', N'OBJECT'
ALTER AUTHORIZATION ON OBJECT::[dbo].[kept] TO [moult]
GRANT SELECT ON [dbo].[kept] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [dbo].[kept] TO [bi team]
DENY SELECT ([code]) ON [dbo].[kept] TO [guest]
DENY SELECT ON [dbo].[kept] TO [public]
EXEC sp_rename N'[dbo].[_moult_new_orders]', N'orders', N'OBJECT'
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] int NOT NULL
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([n])
ALTER TABLE [dbo].[orders] WITH CHECK ADD CONSTRAINT [positive] CHECK ([revenue]>=abs([revenue]))
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [one] DEFAULT ((1)) FOR [revenue]
ALTER TABLE [dbo].[lines] WITH CHECK ADD CONSTRAINT [of_line] FOREIGN KEY ([id]) REFERENCES [dbo].[orders] ([n]) ON DELETE SET NULL ON UPDATE NO ACTION
GRANT SELECT ON [dbo].[orders] TO [bi team] WITH GRANT OPTION
DENY SELECT ([revenue]) ON [dbo].[orders] TO [bi team]
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'
CREATE INDEX [orders_revenue_idx] ON [dbo].[orders] ([revenue])

-- a view where the table was
CREATE OR ALTER VIEW [dbo].[old] AS
SELECT id, code FROM dbo.orders
WHERE CAST(CASE WHEN HAS_PERMS_BY_NAME(N'[dbo].[orders]', 'OBJECT', 'SELECT') = 1 AND NOT EXISTS (
  SELECT 1 FROM sys.columns AS c WHERE c.object_id = OBJECT_ID(N'[dbo].[orders]') AND HAS_PERMS_BY_NAME(N'[dbo].[orders]', 'OBJECT', 'SELECT', c.name, 'COLUMN') = 0)
  THEN N'1' ELSE N'this view needs SELECT on all of shop.dbo.orders' END AS int) = 1
GRANT SELECT ON [dbo].[old] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [dbo].[old] TO [bi team]
DENY SELECT ([code]) ON [dbo].[old] TO [guest]

-- a move to another schema
EXEC sp_rename N'[dbo].[orders]', N'_moult_moving_facts', N'OBJECT'
ALTER SCHEMA [sales] TRANSFER [dbo].[_moult_moving_facts]
EXEC sp_rename N'[sales].[_moult_moving_facts]', N'facts', N'OBJECT'
GRANT SELECT ON [sales].[facts] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [sales].[facts] TO [bi team]
DENY SELECT ([code]) ON [sales].[facts] TO [guest]

-- a stage from an identity column
SELECT TOP (0) q.* INTO [#orders] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT id FROM raw
) AS q ON 1 = 0
ALTER TABLE [#orders] ALTER COLUMN [id] int NULL
INSERT INTO [#orders] WITH (TABLOCK) SELECT * FROM (
SELECT id FROM raw
) AS q

-- a guarded table: a rebuild
SELECT TOP (0) q.* INTO [shop].[dbo].[_moult_new_orders] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT 1 AS n, 2 AS revenue
) AS q ON 1 = 0
INSERT INTO [shop].[dbo].[_moult_new_orders] WITH (TABLOCK) SELECT * FROM (
SELECT 1 AS n, 2 AS revenue
) AS q
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [to_codes]
ALTER TABLE [dbo].[lines] DROP CONSTRAINT [of_line]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [one]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [positive]
DROP INDEX [store] ON [dbo].[orders]
DROP INDEX [by_code] ON [dbo].[orders]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [pk]
ALTER SECURITY POLICY [id].[tenants] DROP BLOCK PREDICATE ON [dbo].[orders] AFTER INSERT
ALTER SECURITY POLICY [id].[tenants] DROP FILTER PREDICATE ON [dbo].[orders]
EXEC sp_rename N'[dbo].[orders]', N'kept', N'OBJECT'
ALTER SECURITY POLICY [id].[tenants] ADD FILTER PREDICATE [id].[may]([id], (1)) ON [dbo].[kept]
ALTER SECURITY POLICY [id].[tenants] ADD BLOCK PREDICATE [id].[may]([amount]) ON [dbo].[kept] AFTER INSERT
ALTER AUTHORIZATION ON OBJECT::[dbo].[kept] TO [moult]
GRANT SELECT ON [dbo].[kept] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [dbo].[kept] TO [bi team]
DENY SELECT ([code]) ON [dbo].[kept] TO [guest]
DENY SELECT ON [dbo].[kept] TO [public]
EXEC sp_rename N'[dbo].[_moult_new_orders]', N'orders', N'OBJECT'
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] int NOT NULL
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] ADD MASKED WITH (FUNCTION = N'partial(1, "it''s", 0)')
ALTER SECURITY POLICY [id].[tenants] ADD FILTER PREDICATE [id].[may]([n], (1)) ON [dbo].[orders]
ALTER SECURITY POLICY [id].[tenants] ADD BLOCK PREDICATE [id].[may]([revenue]) ON [dbo].[orders] AFTER INSERT
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([n])
ALTER TABLE [dbo].[orders] WITH CHECK ADD CONSTRAINT [positive] CHECK ([revenue]>=abs([revenue]))
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [one] DEFAULT ((1)) FOR [revenue]
ALTER TABLE [dbo].[lines] WITH CHECK ADD CONSTRAINT [of_line] FOREIGN KEY ([id]) REFERENCES [dbo].[orders] ([n]) ON DELETE SET NULL ON UPDATE NO ACTION
GRANT SELECT ON [dbo].[orders] TO [bi team] WITH GRANT OPTION
DENY SELECT ([revenue]) ON [dbo].[orders] TO [bi team]
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'
CREATE INDEX [orders_revenue_idx] ON [dbo].[orders] ([revenue])

-- a guarded table: a rename and a wider type
ALTER TABLE [dbo].[lines] DROP CONSTRAINT [of_line]
ALTER TABLE [dbo].[orders] DROP CONSTRAINT [pk]
ALTER SECURITY POLICY [id].[tenants] DROP FILTER PREDICATE ON [dbo].[orders]
EXEC sp_rename N'[dbo].[orders].[id]', N'n', N'COLUMN'
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] bigint NOT NULL
ALTER TABLE [dbo].[orders] ALTER COLUMN [n] ADD MASKED WITH (FUNCTION = N'partial(1, "it''s", 0)')
ALTER SECURITY POLICY [id].[tenants] ADD FILTER PREDICATE [id].[may]([n], (1)) ON [dbo].[orders]
ALTER TABLE [dbo].[orders] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([n])
ALTER TABLE [dbo].[lines] WITH CHECK ADD CONSTRAINT [of_line] FOREIGN KEY ([id]) REFERENCES [dbo].[orders] ([n]) ON DELETE SET NULL ON UPDATE NO ACTION
EXEC sp_refreshview N'[dbo].[near]'
EXEC sp_refreshview N'[dbo].[far]'

-- a guarded table: a new version
SELECT TOP (0) q.* INTO [shop].[dbo].[kept] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT 1 AS n, 2 AS amount
) AS q ON 1 = 0
INSERT INTO [shop].[dbo].[kept] WITH (TABLOCK) SELECT * FROM (
SELECT 1 AS n, 2 AS amount
) AS q
ALTER TABLE [dbo].[kept] ALTER COLUMN [n] ADD MASKED WITH (FUNCTION = N'partial(1, "it''s", 0)')
ALTER SECURITY POLICY [id].[tenants] ADD FILTER PREDICATE [id].[may]([n], (1)) ON [dbo].[kept]
ALTER SECURITY POLICY [id].[tenants] ADD BLOCK PREDICATE [id].[may]([amount]) ON [dbo].[kept] AFTER INSERT
GRANT SELECT ON [dbo].[kept] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [dbo].[kept] TO [bi team]

-- a private table
SELECT TOP (0) q.* INTO [shop].[dbo].[_moult_side] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT 1 AS n
) AS q ON 1 = 0
INSERT INTO [shop].[dbo].[_moult_side] WITH (TABLOCK) SELECT * FROM (
SELECT 1 AS n
) AS q
REVOKE SELECT ([n]) ON [dbo].[_moult_side] FROM [guest] CASCADE
ALTER AUTHORIZATION ON OBJECT::[dbo].[_moult_side] TO [moult]
DENY SELECT ON [dbo].[_moult_side] TO [public]

-- a private table takes a place
REVOKE SELECT ON [dbo].[_moult_side] FROM [public]
ALTER AUTHORIZATION ON OBJECT::[dbo].[_moult_side] TO SCHEMA OWNER
EXEC sp_rename N'[dbo].[_moult_side]', N'orders', N'OBJECT'

-- a guarded table: a copy and a drop
SELECT TOP (0) q.* INTO [shop].[dbo].[kept] FROM (SELECT 1 AS one) AS o LEFT JOIN (
SELECT * FROM [shop].[dbo].[orders]
) AS q ON 1 = 0
INSERT INTO [shop].[dbo].[kept] WITH (TABLOCK) SELECT * FROM (
SELECT * FROM [shop].[dbo].[orders]
) AS q
ALTER TABLE [dbo].[kept] ALTER COLUMN [id] ADD MASKED WITH (FUNCTION = N'partial(1, "it''s", 0)')
ALTER SECURITY POLICY [id].[tenants] ADD FILTER PREDICATE [id].[may]([id], (1)) ON [dbo].[kept]
ALTER SECURITY POLICY [id].[tenants] ADD BLOCK PREDICATE [id].[may]([amount]) ON [dbo].[kept] AFTER INSERT
ALTER AUTHORIZATION ON OBJECT::[dbo].[kept] TO [moult]
GRANT SELECT ON [dbo].[kept] TO [bi team] WITH GRANT OPTION
DENY SELECT ([amount]) ON [dbo].[kept] TO [bi team]
DENY SELECT ([code]) ON [dbo].[kept] TO [guest]
DENY SELECT ON [dbo].[kept] TO [public]
ALTER SECURITY POLICY [id].[tenants] DROP BLOCK PREDICATE ON [dbo].[orders] AFTER INSERT
ALTER SECURITY POLICY [id].[tenants] DROP FILTER PREDICATE ON [dbo].[orders]
DROP TABLE IF EXISTS [dbo].[orders]

