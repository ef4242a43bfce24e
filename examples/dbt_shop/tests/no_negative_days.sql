select * from {{ ref('daily_sales') }} where net_sales < 0
