name: shop
profile: shop

vars:
  vat_rate: 0.19

flags:
  send_anonymous_usage_stats: false

models:
  shop:
    staging:
      +materialized: view
    marts:
      +materialized: table

seeds:
  shop:
    raw_customers:
      +column_types: {postcode: varchar}
    raw_orders:
      +column_types: {total: "decimal(10,2)"}
